package io.shardwright.advisor;

import static io.shardwright.advisor.Scenario.refers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Finding;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.Proposal;
import io.shardwright.advisor.output.DesignText;
import io.shardwright.advisor.output.Summary;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.DesignCheck;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Schemas as frameworks make them: generated ids, foreign keys by id alone, and a tenant column on most tables. */
class ApplicationSchemasTest {
    private static final String WORKLOAD = """
            -- weight: 20
            SELECT * FROM users WHERE id = $1 AND account_id = $2;
            -- weight: 2
            SELECT * FROM users WHERE email = $1;
            -- weight: 10
            SELECT a.*, p.name FROM accounts a JOIN plans p ON p.id = a.plan_id WHERE a.id = $1;
            -- weight: 20
            SELECT * FROM projects WHERE account_id = $1;
            -- weight: 30
            SELECT * FROM tasks WHERE account_id = $1 AND project_id = $2 LIMIT 50;
            -- weight: 10
            INSERT INTO tasks (account_id, project_id, user_id, title) VALUES ($1, $2, $3, $4);
            -- weight: 8
            UPDATE tasks SET title = $3 WHERE account_id = $1 AND id = $2;
            """;

    private static final String ON_COMMENTS = """
            -- weight: 15
            SELECT * FROM comments WHERE task_id = $1;
            -- weight: 10
            INSERT INTO comments (task_id, body) VALUES ($1, $2);
            """;

    private static Scenario saas(Path folder, int scale, String taskAccount) throws Exception {
        return new Scenario(folder)
                .table("plans", Math.min(scale, 3), "i AS id, 'plan' || i AS name", table -> table.primaryKey("id"))
                .table(
                        "accounts",
                        scale,
                        "i AS id, i % 3 AS plan_id",
                        table -> refers(table.primaryKey("id"), "plan_id", "plans", "id"))
                .table(
                        "users",
                        3 * scale,
                        "i AS id, i % 400 AS account_id, md5(i::TEXT) AS email",
                        table -> refers(table.primaryKey("id").unique("email"), "account_id", "accounts", "id"))
                .table(
                        "projects",
                        4 * scale,
                        "i AS id, i % 400 AS account_id",
                        table -> refers(table.primaryKey("id"), "account_id", "accounts", "id"))
                .table(
                        "tasks",
                        20 * scale,
                        "i AS id, " + taskAccount + " AS account_id, pick(i, 1, 1600) AS project_id,"
                                + " pick(i, 1, 1600) % 400 AS user_id, md5(i::TEXT) AS title",
                        table -> {
                            refers(table.primaryKey("id"), "account_id", "accounts", "id");
                            refers(refers(table, "project_id", "projects", "id"), "user_id", "users", "id");
                        });
    }

    private static Scenario saas(Path folder) throws Exception {
        return saas(folder, 400, "pick(i, 1, 1600) % 400");
    }

    private static List<TableName> tables(String... names) {
        return Stream.of(names).map(TableName::of).toList();
    }

    private static void assertAccepted(Advice advice, Scenario scenario) {
        Design written = DesignFile.parse(DesignText.render(advice));
        assertThat(written).isEqualTo(advice.applicableDesign());
        assertThat(written.groups()).isNotEmpty();
        assertThat(DesignCheck.check(written, scenario.schema()).obstacles()).isEmpty();
    }

    @Test
    void aGivenChildTableIsSpreadWithItsParent(@TempDir Path folder) throws Exception {
        try (Scenario saas = saas(folder)) {
            Forecast forecast = saas.predict(
                    """
                    SELECT * FROM tasks t JOIN projects p ON p.id = t.project_id WHERE p.account_id = $1;
                    SELECT * FROM tasks WHERE project_id = $1;
                    INSERT INTO tasks (project_id, title) VALUES ($1, $2);
                    SELECT * FROM tasks WHERE title = $1;
                    """, "groups: {g: {tables: {projects: {account_id: hashed}, tasks: {parent: projects}}}}", 4);
            assertThat(forecast.reach().single()).isEqualTo(0.75, within(0.001));
            assertThat(forecast.reach().all()).isEqualTo(0.25, within(0.001));
        }
    }

    @Test
    void theTenantIsTheKeyAndUsersWithUniqueEmailsAreCopied(@TempDir Path folder) throws Exception {
        try (Scenario saas = saas(folder)) {
            Advice advice = saas.advise(WORKLOAD, 4);
            Design design = advice.recommended().design();
            assertThat(design.groups()).singleElement().satisfies(group -> {
                assertThat(group.tables()).containsOnlyKeys(tables("tasks", "projects"));
                assertThat(group.key()).isEqualTo(ShardKey.parse("{account_id: hashed}"));
            });
            assertThat(design.reference()).isEqualTo(tables("accounts", "plans", "users"));
            assertAccepted(advice, saas);
        }
    }

    @Test
    void withNoWorkloadForeignKeysPointToTheTenant(@TempDir Path folder) throws Exception {
        try (Scenario saas = saas(folder)) {
            Advice advice = saas.advise("", 4);
            assertThat(advice.recommended().design().groups().get(0).key()).hasToString("{account_id: hashed}");
            assertThat(advice.notes()).anyMatch(note -> note.startsWith("There is no workload"));
            assertAccepted(advice, saas);
        }
    }

    @Test
    void aTableWithoutTheTenantIsNamedAsNeedingIt(@TempDir Path folder) throws Exception {
        try (Scenario saas = saas(folder)) {
            saas.table(
                    "comments",
                    8_000,
                    "i AS id, pick(i, 2, 8000) AS task_id, md5(i::TEXT) AS body",
                    table -> refers(table.primaryKey("id"), "task_id", "tasks", "id"));
            Advice advice = saas.advise(WORKLOAD + ON_COMMENTS, 4);
            assertThat(advice.recommended().addedColumns())
                    .containsExactly(new Proposal.AddedColumn(
                            TableName.of("comments"), "account_id", TableName.of("tasks"), List.of("task_id")));
            assertThat(advice.recommended().isReady()).isFalse();
            assertAccepted(advice, saas);
        }
    }

    @Test
    void aRowThatPointsAtAnotherTenantKeepsItsParentOutOfTheWrittenGroup(@TempDir Path folder) throws Exception {
        try (Scenario saas = saas(folder, 400, "(pick(i, 1, 1600) + (i = 9)::INT) % 400")) {
            Advice advice = saas.advise(WORKLOAD, 4);
            assertThat(advice.applicableDesign().reference()).contains(TableName.of("projects"));
            assertThat(advice.applicableDesign().groups().get(0).tables()).containsOnlyKeys(tables("tasks"));
        }
    }

    @Test
    void emptyTablesAreAdvisedOnFromTheWorkload(@TempDir Path folder) throws Exception {
        try (Scenario saas = saas(folder, 0, "0")) {
            Advice advice = saas.advise(WORKLOAD, 4);
            assertThat(advice.recommended().design().groups().get(0).tables())
                    .containsEntry(TableName.of("tasks"), ShardKey.parse("{account_id: hashed}"));
            assertThat(advice.notes()).anyMatch(note -> note.contains("advise on the real data"));
            assertAccepted(advice, saas);
        }
    }

    @Test
    void oddNamesStayNamesInEveryOutput(@TempDir Path folder) throws Exception {
        try (Scenario odd = new Scenario(folder)) {
            odd.table("order", 5, "i AS \"it's\"\"#:key\"", table -> table.primaryKey("it's\"#:key"));
            Advice advice = odd.advise("SELECT 1 FROM \"order\" WHERE \"it's\"\"#:key\" = 1;", 2);
            assertThat(advice.recommended().design().groups().get(0).key().names())
                    .containsExactly("it's\"#:key");
            assertThat(advice.recommended().findings())
                    .extracting(Finding::kind)
                    .isEmpty();
            assertThat(Summary.render(advice))
                    .contains("create_distributed_table('\"public\".\"order\"', 'it''s\"#:key'");
            assertAccepted(advice, odd);
        }
    }
}
