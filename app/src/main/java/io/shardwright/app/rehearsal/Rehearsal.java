package io.shardwright.app.rehearsal;

import static java.util.stream.Collectors.toMap;

import io.shardwright.advisor.Advisor;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.LoadOptions;
import io.shardwright.advisor.source.PostgresLogin;
import io.shardwright.advisor.source.Sources;
import io.shardwright.advisor.workload.Workload;
import io.shardwright.advisor.workload.postgres.ReplaySample;
import io.shardwright.advisor.workload.read.Workloads;
import io.shardwright.cluster.apply.Apply;
import io.shardwright.cluster.inspect.Verification;
import io.shardwright.cluster.local.LocalCluster;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.core.design.Design;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.Router;
import io.shardwright.sql.design.DesignCheck;
import io.shardwright.sql.design.DesignFinding;
import io.shardwright.sql.design.Obstacle;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Tries a design on a sample of a database, in a local cluster, and sets what the router does beside what the advisor
 * predicts. The source is only read.
 *
 * @param source a PostgreSQL URL
 * @param sampleRows about the most rows to draw from one table
 * @param runs about how many statements and transactions to replay
 */
public record Rehearsal(String source, Design design, List<Path> workloads, int nodes, long sampleRows, int runs) {
    /** @param local has not been started, and is of no use afterwards */
    public RehearsalReport run(LocalCluster local, Progress progress) throws IOException {
        PostgresLogin login = new PostgresLogin(source);
        try (Dataset dataset = Sources.load(source, LoadOptions.DEFAULTS, progress::step)) {
            Schema schema = dataset.schema();
            Design spelled = design.spelledAs(schema);
            Obstacle.refuseIfAny(
                    "rehearse the design",
                    DesignCheck.check(spelled, schema).obstacles().stream()
                            .filter(finding -> finding.kind() != DesignFinding.Kind.UNIQUE_KEY)
                            .map(finding -> new Obstacle(finding.cause(), finding.remedy()))
                            .toList());
            ReplaySample replaySample = new ReplaySample();
            Workload workload = Workloads.read(workloads, dataset, replaySample, progress::step);
            List<String> searchPath = dataset.searchPath();

            progress.step("Starting " + nodes + " PostgreSQL servers");
            local.start(nodes);
            Router router = Router.start(local.cluster(), Loopback.address(0));
            local.adoptRouter(router, router.port());
            NodeLogin client = local.description().roles().user(router.port());
            List<String> notes = new ArrayList<>(copy(login, local, dataset, spelled.placingLinks(), progress));

            progress.step("Choosing values for the workload");
            Script script;
            try (Database home = connect(local, local.cluster().state().home())) {
                home.run("ANALYZE; SELECT setseed(0.5); SET search_path = " + Quoting.identifiers(searchPath));
                Map<String, Optional<Template>> templates = new HashMap<>();
                script = Script.write(
                        replaySample.kinds(workload),
                        runs,
                        new SampleValues(home, spelled),
                        text -> templates.computeIfAbsent(
                                text, unused -> Template.of(text, schema, searchPath, spelled)));
            }
            notes.addAll(Apply.run(local.cluster(), spelled, progress).notes());
            Map<String, Double> rows = rowsByNode(local, dataset, spelled);

            Visits visits = new Visits(schema, searchPath);
            router.trace(visits);
            Tally tally = new Tally();
            new Replay(client, searchPath, visits).run(script, tally::add, progress);
            if (replaySample.leftOut() > 0) {
                notes.add("The workload has too many kinds of statement, so %d statements were not tried."
                        .formatted(replaySample.leftOut()));
            }
            progress.step("Predicting");
            return tally.beside(Advisor.predict(dataset, workload, spelled, nodes), rows, notes);
        } catch (SQLException e) {
            throw new ShardwrightException(
                    SqlState.IO_ERROR,
                    "The rehearsal failed: " + Database.reason(e),
                    "Use a role that may read the tables. One that it may not read is copied without rows.",
                    e);
        }
    }

    /** Every node gets the schema, and the home node the rows. It says what could not be copied. */
    private List<String> copy(
            PostgresLogin login, LocalCluster local, Dataset dataset, List<Link> links, Progress progress)
            throws IOException, SQLException {
        List<String> notes = List.of();
        try (Database from = new Database(login.connect())) {
            from.run(
                    "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL lock_timeout = '10s'; SET LOCAL search_path = ''");
            for (Node node : local.cluster().state().nodes()) {
                progress.step("Copying the schema to " + node.name());
                try (Database to = connect(local, node)) {
                    SchemaCopy schema = SchemaCopy.begin(from, to);
                    if (node.equals(local.cluster().state().home())) {
                        new RowCopy(from, to, dataset.schema(), links, progress::step)
                                .run(dataset.tables(), sampleRows);
                        notes = schema.finish();
                    } else {
                        schema.finish();
                    }
                }
            }
        }
        return notes;
    }

    /** The sharded rows that each node would have of the whole source. */
    private static Map<String, Double> rowsByNode(LocalCluster local, Dataset dataset, Design design) {
        Map<String, Double> rows = new LinkedHashMap<>();
        local.cluster().state().nodeNames().forEach(node -> rows.put(node, 0.0));
        Map<String, Long> inSource = design.groups().stream()
                .flatMap(group -> group.members().stream())
                .collect(toMap(
                        TableName::toString,
                        table -> dataset.table(table).map(DataTable::rows).orElse(0L)));
        for (Verification.TableRows table :
                Verification.run(local.cluster(), Progress.NONE).tables()) {
            double sampled = Math.max(
                    1,
                    table.rows().values().stream()
                            .mapToDouble(Long::doubleValue)
                            .sum());
            table.rows()
                    .forEach((node, count) ->
                            rows.merge(node, count / sampled * inSource.getOrDefault(table.name(), 0L), Double::sum));
        }
        return rows;
    }

    private static Database connect(LocalCluster local, Node node) throws SQLException {
        return new Database(
                local.description().roles().user(node.address().port()).connect());
    }

    /** The source may hold a password. */
    @Override
    public String toString() {
        return "a rehearsal on " + nodes + " nodes";
    }
}
