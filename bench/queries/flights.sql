-- What a dashboard asks about flights, in SQL that DuckDB and PostgreSQL both take.

SELECT count(*), avg(delay), max(distance) FROM {flights};

SELECT origin, count(*) AS departures, avg(delay) FROM {flights}
GROUP BY origin ORDER BY departures DESC, origin LIMIT 20;

SELECT date_trunc('day', date) AS day, count(*), avg(delay) FROM {flights}
GROUP BY 1 ORDER BY 1;

SELECT origin, destination, avg(delay) AS mean_delay FROM {flights}
WHERE distance > 1000
GROUP BY origin, destination HAVING count(*) > 100 ORDER BY mean_delay DESC LIMIT 20;

SELECT extract(hour FROM date), count(*) FILTER (WHERE delay > 15), count(*) FROM {flights}
WHERE origin = 'SFO' GROUP BY 1 ORDER BY 1;

SELECT * FROM {flights} ORDER BY delay DESC, date LIMIT 100;
