package io.shardwright.app.command.serve;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.base.Stopwatch;
import io.shardwright.advisor.AdviceRequest;
import io.shardwright.advisor.Advisor;
import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.output.DesignText;
import io.shardwright.advisor.output.Summary;
import io.shardwright.app.command.cluster.StatusText;
import io.shardwright.app.command.cluster.VerifyCommand;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.app.command.common.TextTable;
import io.shardwright.cluster.apply.Apply;
import io.shardwright.cluster.inspect.Status;
import io.shardwright.cluster.inspect.Verification;
import io.shardwright.cluster.local.LocalCluster;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.text.Resource;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** The demo's story. It does what a user would, and everything that it shows comes from the running cluster. */
final class DemoTour {
    private static final int INDENT = 3;
    private static final int LONGEST_LINE = 108;

    private static final String REPORT = """
            SELECT m.category, count(*) AS payments, round(avg(p.amount), 2) AS average
            FROM payments p JOIN merchants m USING (merchant_id) GROUP BY 1 ORDER BY 2 DESC""";

    private final PrintWriter out;
    private final PrintWriter err;
    private final Stopwatch clock = Stopwatch.createStarted();
    private int steps;

    DemoTour(PrintWriter out, PrintWriter err) {
        this.out = out;
        this.err = err;
    }

    /** @return whether the cluster passed its checks */
    boolean run(LocalCluster local, NodeLogin router) throws IOException, SQLException {
        Cluster cluster = local.cluster();
        say("The router is at %s:%d. To a client, it is one PostgreSQL database."
                .formatted(router.address().host(), router.address().port()));
        try (Connection connection = router.connect();
                Statement sql = connection.createStatement()) {
            generate(sql);
            List<List<String>> reportOnOneNode = rows(sql, REPORT);
            shard(cluster, advise(local));
            query(sql);

            heading("Check it");
            Verification.Report report = withProgress(progress -> Verification.run(cluster, progress));
            say(VerifyCommand.summary(report));
            boolean same = rows(sql, REPORT).equals(reportOnOneNode);
            say(
                    same
                            ? "OK: the report above is the same as when all rows were on one server."
                            : "FAILED: the report above differs from when all rows were on one server.");
            say("The tour took " + clock.elapsed().toSeconds() + " seconds.");
            return report.ok() && same;
        }
    }

    private void generate(Statement sql) throws SQLException {
        heading("Make a payments database");
        sql.execute(Resource.text(DemoTour.class, "demo/data.sql"));
        List<String> sizes = new ArrayList<>();
        for (String table : List.of("payments", "customers", "merchants")) {
            long count = Long.parseLong(
                    rows(sql, "SELECT count(*) FROM " + table).get(1).get(0));
            sizes.add(Words.number(count) + " " + table);
        }
        say(String.join(", ", sizes) + "; so far all on node1.");
    }

    private Advice advise(LocalCluster local) throws IOException {
        heading("Find the shard key from the data and the application's queries  (shardwright advise)");
        Path workload = Files.writeString(
                local.folder().root().resolve("workload.sql"), Resource.text(DemoTour.class, "demo/workload.sql"));
        NodeLogin home = local.description()
                .roles()
                .user(local.cluster().state().home().address().port());
        AdviceRequest request = AdviceRequest.of(
                home.urlWithPassword(),
                List.of(workload),
                local.cluster().state().nodes().size());
        Advice advice;
        try (ProgressLine progress = new ProgressLine(err, false)) {
            advice = Advisor.advise(request, progress::step);
        }
        say(Summary.recommendation(advice));
        Files.writeString(local.folder().root().resolve("design.yaml"), DesignText.render(advice));
        return advice;
    }

    private void shard(Cluster cluster, Advice advice) {
        heading("Shard the tables and spread their rows  (shardwright apply)");
        withProgress(progress -> Apply.run(cluster, advice.applicableDesign(), progress));
        say(StatusText.rows(Status.read(cluster, NodeAddress::url)));
    }

    private void query(Statement sql) throws SQLException {
        heading("Query through the router; EXPLAIN (SHARDS) tells where each statement goes");
        show(sql, "One customer's payments lie together, beside a copy of the merchants.", """
                SELECT m.name, p.paid_at::date, p.amount FROM payments p JOIN merchants m USING (merchant_id)
                WHERE p.customer_id = 42 ORDER BY p.paid_at DESC LIMIT 3""");
        show(sql, "Another customer, another node.", "SELECT name, balance FROM customers WHERE customer_id = 7");
        show(sql, "A report needs every node. Each sums up its own rows.", REPORT);
        show(sql, "A transfer between two nodes commits on both or on neither.", """
                UPDATE customers SET balance = balance + CASE customer_id WHEN 7 THEN 25 ELSE -25 END
                WHERE customer_id IN (7, 42) RETURNING name, balance""");
    }

    private void show(Statement sql, String remark, String statement) throws SQLException {
        say("-- " + remark + "\n" + statement + ";");
        List<List<String>> plan = rows(sql, "EXPLAIN (SHARDS) " + statement);
        List<List<String>> result = rows(sql, statement);
        TextTable table = new TextTable(1);
        result.forEach(row -> table.add(row, List.of()));
        say(table.toString().indent(4));
        say(plan.stream()
                .skip(1)
                .map(line -> Ascii.truncate("  > " + line.get(0), LONGEST_LINE, "..."))
                .collect(joining("\n")));
        out.println();
    }

    /** A result, with the names of its columns as the first row. */
    private static List<List<String>> rows(Statement sql, String query) throws SQLException {
        try (ResultSet result = sql.executeQuery(query)) {
            List<List<String>> rows = new ArrayList<>();
            for (boolean header = true; header || result.next(); header = false) {
                List<String> row = new ArrayList<>();
                for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                    row.add(header ? result.getMetaData().getColumnLabel(column) : result.getString(column));
                }
                rows.add(row);
            }
            return rows;
        }
    }

    private <T> T withProgress(Function<ProgressLine, T> work) {
        try (ProgressLine progress = new ProgressLine(err, false)) {
            return work.apply(progress);
        }
    }

    void heading(String title) {
        out.println((steps == 0 ? "" : "\n") + ++steps + ". " + title + "\n");
    }

    private void say(String text) {
        text.stripTrailing().indent(INDENT).lines().map(String::stripTrailing).forEach(out::println);
    }
}
