package io.shardwright.sql.planner;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.route.Routing;
import java.io.IOException;
import java.sql.SQLException;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The commit barrier and the cache go by a statement's keys only if no row can leave them. */
class LinkedTableUseTest {
    private static PlanningContext context;

    @BeforeAll
    static void read() throws IOException, SQLException {
        context = Tracker.context();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            true  | SELECT FROM tasks t JOIN projects p ON p.id = t.project_id WHERE p.org_id = 1
            true  | UPDATE tasks t SET done = true FROM projects p WHERE p.id = t.project_id AND p.org_id = 1
            false | UPDATE tasks t SET project_id = 7 FROM projects p WHERE p.id = t.project_id AND p.org_id = 1
            false | UPDATE projects SET org_id = 2 WHERE org_id = 1
            """)
    void aStatementKeepsToItsKeysUnlessItAssignsWhatPlacesARow(boolean keyed, String sql) {
        Routing routing = Planner.route(Parser.parse(sql), context);

        assertThat(routing.tables().keyed()).isEqualTo(keyed);
    }
}
