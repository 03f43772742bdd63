-- The twelve tiles of a dashboard. {flights} is the table, filtered as its viewer has chosen.

SELECT count(*), avg(delay) FROM {flights};

SELECT count(*) FILTER (WHERE delay > 15) * 100.0 / count(*) FROM {flights};

SELECT sum(distance), max(distance) FROM {flights};

SELECT origin, count(*) AS n FROM {flights} GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10;

SELECT destination, avg(delay) AS d FROM {flights} GROUP BY 1 ORDER BY d DESC, 1 LIMIT 10;

SELECT date_trunc('day', date), count(*) FROM {flights} GROUP BY 1 ORDER BY 1;

SELECT date_trunc('month', date), avg(delay) FROM {flights} GROUP BY 1 ORDER BY 1;

SELECT extract(hour FROM date), avg(delay) FROM {flights} GROUP BY 1 ORDER BY 1;

SELECT floor(distance / 500), count(*) FROM {flights} GROUP BY 1 ORDER BY 1;

SELECT destination, count(*) AS n FROM {flights} WHERE origin = 'SFO'
GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10;

SELECT origin, destination, count(*) AS n FROM {flights} WHERE distance > 2000
GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 10;

SELECT date, origin, destination, delay FROM {flights} ORDER BY delay DESC, date LIMIT 20;
