package io.shardwright.sql.planner;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.plan.PlanText;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.Routing;
import io.shardwright.sql.route.Target;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Compares statements over the {@link Shop} and the {@link Tracker} with the plans that files pair them with: a statement on one line, and its
 * plan indented below it. With {@code -Dupdate=true} it rewrites the files, whose difference is then to be reviewed.
 */
class PlansTest {
    private static final String INDENT = "    ";

    @ParameterizedTest
    @ValueSource(strings = {"routes.txt", "reads.txt", "writes.txt", "links.txt"})
    void eachStatementGetsItsPlan(String file) throws Exception {
        PlanningContext context = file.equals("links.txt") ? Tracker.context() : Shop.context();
        String expected = Shop.resource(file);

        List<String> lines = new ArrayList<>();
        expected.lines().filter(line -> !line.startsWith(INDENT)).forEach(line -> {
            lines.add(line);
            if (!line.isEmpty() && !line.startsWith("--")) {
                describe(line, context).forEach(planned -> lines.add(INDENT + planned));
            }
        });

        String actual = lines.stream().collect(joining("\n", "", "\n"));
        if (Boolean.getBoolean("update")) {
            Files.writeString(Path.of("src/test/resources/io/shardwright/sql/planner", file), actual);
        }
        assertThat(actual).isEqualTo(expected);
    }

    private static List<String> describe(String sql, PlanningContext context) {
        Shape shape = Shape.split(sql).get(0);
        Routing routing = Planner.route(Parser.parse(sql), context);
        Target target = routing.target(shape::value, Shop.NO_ARGUMENTS);
        if (!(target instanceof Target.NeedsPlan) && !routing.has(Effect.READS_NOW)) {
            String node = target instanceof Target.OneNode one ? one.node() : "any node";
            return List.of("As it is, on " + node + ": " + routing.reason(shape::value, Shop.NO_ARGUMENTS));
        }
        try {
            return PlanText.lines(Planner.plan(sql, context, Shop.NO_ARGUMENTS));
        } catch (ShardwrightException refusal) {
            return List.of(refusal.state().code() + ": " + refusal.getMessage());
        }
    }
}
