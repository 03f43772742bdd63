import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.*;

/** Uses pgjdbc on the shop schema. Fails at the first result that is not as wanted. */
public class Check {
    static void expect(Object wanted, Object found) {
        if (!wanted.equals(found)) throw new AssertionError("wanted " + wanted + ", found " + found);
    }

    /** The named columns of all rows, as in "a b|c d". */
    static String show(ResultSet rows, String... columns) throws SQLException {
        var lines = new StringJoiner("|");
        while (rows.next()) {
            var line = new StringJoiner(" ");
            for (String column : columns) line.add(rows.getString(column));
            lines.add(line.toString());
        }
        return lines.toString();
    }

    static void metadata(DatabaseMetaData meta) throws SQLException {
        expect(15, meta.getDatabaseMajorVersion());
        expect("my_db", show(meta.getCatalogs(), "TABLE_CAT"));
        expect("information_schema|main|pg_catalog|shop", show(meta.getSchemas(), "TABLE_SCHEM"));
        expect("Odd Name Needs quotes|customers null|orders null|big_orders null",
            show(meta.getTables(null, "shop", "%", new String[] {"TABLE", "VIEW"}),
                "TABLE_NAME", "REMARKS"));
        expect("id int4 NO|name text NO|email text YES|tags _text YES",
            show(meta.getColumns(null, "shop", "customers", "%"),
                "COLUMN_NAME", "TYPE_NAME", "IS_NULLABLE"));
        expect("10 2 0", show(meta.getColumns(null, "shop", "orders", "total"),
            "COLUMN_SIZE", "DECIMAL_DIGITS", "COLUMN_DEF"));
        expect("id 1|line 2",
            show(meta.getPrimaryKeys(null, "shop", "orders"), "COLUMN_NAME", "KEY_SEQ"));
        expect("customer customers id", show(meta.getImportedKeys(null, "shop", "orders"),
            "FKCOLUMN_NAME", "PKTABLE_NAME", "PKCOLUMN_NAME"));
        expect("orders", show(meta.getExportedKeys(null, "shop", "customers"), "FKTABLE_NAME"));
        expect("id A|line A|day A|customer A",
            show(meta.getIndexInfo(null, "shop", "orders", false, true),
                "COLUMN_NAME", "ASC_OR_DESC"));
        expect("id", show(meta.getBestRowIdentifier(null, "shop", "customers", 0, false),
            "COLUMN_NAME"));
        expect("twice", show(meta.getFunctions(null, "main", "%"), "FUNCTION_NAME"));
        expect("", show(meta.getProcedures(null, "main", "%"), "PROCEDURE_NAME"));
        expect("", show(meta.getUDTs(null, "shop", "%", null), "TYPE_NAME"));
        expect(true, show(meta.getTablePrivileges(null, "shop", "orders"), "PRIVILEGE")
            .contains("SELECT"));
        expect(true, show(meta.getTypeInfo(), "TYPE_NAME").contains("timestamptz"));
        expect(true, meta.getSQLKeywords().contains("pivot"));
        expect(63, meta.getMaxColumnNameLength());
        expect(Connection.TRANSACTION_READ_COMMITTED, meta.getDefaultTransactionIsolation());
    }

    /** Runs often enough for the driver to switch to a named statement and binary values. */
    static void values(Connection connection) throws SQLException {
        Object[] values = {7, 8L, 0.1, new BigDecimal("12.50"), true, "é", UUID.randomUUID(),
            LocalDate.of(2026, 3, 1), LocalDateTime.of(2026, 3, 1, 4, 5, 6),
            OffsetDateTime.of(2026, 3, 1, 4, 5, 6, 0, ZoneOffset.UTC)};
        for (Object value : values) {
            var statement = connection.prepareStatement("SELECT ?");
            for (int i = 0; i < 7; i++) {
                statement.setObject(1, value);
                var rows = statement.executeQuery();
                rows.next();
                expect(value, rows.getObject(1, value.getClass()));
            }
        }
        var statement = connection.prepareStatement(
            "SELECT tags FROM shop.customers WHERE id = ANY(?)");
        statement.setArray(1, connection.createArrayOf("int4", new Integer[] {1}));
        var rows = statement.executeQuery();
        rows.next();
        expect(List.of("new", "a b"), List.of((Object[]) rows.getArray(1).getArray()));
        expect("_text", rows.getMetaData().getColumnTypeName(1));
    }

    static void batches(Connection connection) throws SQLException {
        connection.setAutoCommit(false);
        connection.createStatement().execute("CREATE TABLE batch(n int, s text, t timestamp)");
        var insert = connection.prepareStatement("INSERT INTO batch VALUES (?, ?, ?)");
        for (int n = 0; n < 1000; n++) {
            insert.setInt(1, n);
            insert.setString(2, n % 2 == 0 ? "even" : null);
            insert.setTimestamp(3, new Timestamp(n * 1000L));
            insert.addBatch();
        }
        expect(1000, insert.executeBatch().length);
        connection.commit();

        var paged = connection.createStatement();
        paged.setFetchSize(64);
        expect(1000, show(paged.executeQuery("SELECT n FROM batch"), "n").split("\\|").length);
        paged.execute("DROP TABLE batch");
        connection.commit();
    }

    public static void main(String[] arguments) throws SQLException {
        try (var connection = DriverManager.getConnection(arguments[0])) {
            expect("main", connection.getSchema());
            metadata(connection.getMetaData());
            values(connection);
            batches(connection);
        }
        try (var connection =
                 DriverManager.getConnection(arguments[0] + "&reWriteBatchedInserts=true")) {
            batches(connection);
        }
    }
}
