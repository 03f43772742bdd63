import java.io.*;
import java.sql.*;
import java.util.*;

/** Takes a URL and an INSERT, and flights as CSV on its input. Prints the seconds of one batch. */
public class Batch {
    static void send(PreparedStatement insert, List<String[]> flights) throws SQLException {
        for (String[] flight : flights) {
            insert.setTimestamp(1, Timestamp.valueOf(flight[0]));
            insert.setLong(2, Long.parseLong(flight[1]));
            insert.setLong(3, Long.parseLong(flight[2]));
            insert.setString(4, flight[3]);
            insert.setString(5, flight[4]);
            insert.addBatch();
        }
        insert.executeBatch();
    }

    public static void main(String[] arguments) throws SQLException {
        var input = new BufferedReader(new InputStreamReader(System.in));
        var flights = input.lines().map(line -> line.split(",")).toList();
        try (var connection = DriverManager.getConnection(arguments[0]);
             var insert = connection.prepareStatement(arguments[1])) {
            connection.setAutoCommit(false);
            send(insert, flights); // warms up the JVM
            connection.rollback();

            long start = System.nanoTime();
            send(insert, flights);
            connection.commit();
            System.out.println((System.nanoTime() - start) / 1e9);
        }
    }
}
