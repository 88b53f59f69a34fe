package io.shardwright.router.execute;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.schema.SchemaSnapshot;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.planner.Planner;
import io.shardwright.sql.route.Routing;
import io.shardwright.sql.route.Target;
import io.shardwright.sql.schema.SchemaReader;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.options.OptionsBuilder;

/** The steps between a point select's text and its node, under JMH. See docs/reference/benchmarks.md. */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 2, time = 1)
@Measurement(iterations = 3, time = 1)
@Fork(value = 1, jvmArgs = "-Xmx1g")
public class RoutingBenchmark {
    private static final String SELECT = "SELECT abalance FROM pgbench_accounts WHERE aid = 734211;";
    private static final Arguments NO_ARGUMENTS = new Arguments(List.of(), Optional.empty());

    @State(Scope.Benchmark)
    public static class Maps {
        @Param({"10", "1000", "100000"})
        public int shards;

        Group group;

        @Setup
        public void draw() {
            group = group(shards);
        }
    }

    @State(Scope.Benchmark)
    public static class Cached {
        SchemaSnapshot snapshot;
        Shape shape;
        Routing routing;

        @Setup
        public void route() throws Exception {
            Schema schema = schema();
            Layout layout = new Layout(
                    List.of("node1", "node2"),
                    Map.of("account", group(1000)),
                    Map.of(TableName.of("pgbench_accounts"), new ShardedTable("account", List.of("aid"))),
                    Set.of(),
                    List.of());
            Node home = new Node("node1", 0, new NodeAddress("127.0.0.1", 0, "", ""));
            snapshot = new SchemaSnapshot(
                    new ClusterState("", 0, List.of(home), Map.of(), List.of()),
                    new ClusterSchema(0, 0, schema, List.of()));
            shape = Shape.split(SELECT).get(0);
            routing = Planner.route(Parser.parse(shape.text()), new PlanningContext(schema, layout, List.of("public")));
            snapshot.routings.put(new SchemaSnapshot.ShapeKey("", shape.key()), routing);
        }
    }

    @Benchmark
    public List<Shape> lex() {
        return Shape.split(SELECT);
    }

    @Benchmark
    public Routing findRouting(Cached cached) {
        return cached.snapshot.routings.getIfPresent(new SchemaSnapshot.ShapeKey("", cached.shape.key()));
    }

    @Benchmark
    public Target findNode(Cached cached) {
        return cached.routing.target(cached.shape::value, NO_ARGUMENTS);
    }

    @Benchmark
    public String lookUp(Maps maps) {
        return maps.group.nodeFor(
                List.of(KeyValue.of(ThreadLocalRandom.current().nextLong())));
    }

    @Test
    void run() throws Exception {
        assertThat(new Runner(new OptionsBuilder()
                                .include(getClass().getName())
                                .addProfiler("gc")
                                .build())
                        .run())
                .hasSize(6);
    }

    private static Group group(int shards) {
        long width = Long.divideUnsigned(-1, shards);
        List<Token> boundaries = LongStream.range(1, shards)
                .mapToObj(index -> Token.ofHash(Long.MIN_VALUE + index * width))
                .toList();
        return new Group(
                "account",
                List.of(new KeyField(KeyType.INT4, true)),
                Placement.defaultFor(true),
                ShardMap.of(boundaries, index -> "node" + (index % 2 + 1)));
    }

    private static Schema schema() throws Exception {
        try (EmbeddedPostgres server = EmbeddedPostgres.start();
                Connection connection = server.getPostgresDatabase().getConnection();
                Statement statement = connection.createStatement()) {
            statement.execute("CREATE TABLE pgbench_accounts (aid int PRIMARY KEY, abalance int)");
            ResultSet result = statement.executeQuery(SchemaReader.QUERY);
            result.next();
            return SchemaReader.parse(result.getString(1));
        }
    }
}
