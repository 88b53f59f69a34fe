package io.shardwright.app.command.advise;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.app.command.Shardwright;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.text.Json;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AdviseCommandTest {
    private static final String DATABASE = """
            CREATE SCHEMA "Sales";
            CREATE TABLE "Sales"."Shop" (id serial PRIMARY KEY, name text);
            CREATE TABLE "Sales".item (id serial PRIMARY KEY, name text UNIQUE);
            CREATE TABLE "Sales"."Order Line" (
                id bigserial PRIMARY KEY,
                "Shop: id" int NOT NULL REFERENCES "Sales"."Shop",
                item_id int REFERENCES "Sales".item);
            CREATE FUNCTION lines_of(shop int) RETURNS bigint LANGUAGE sql
                AS 'SELECT count(*) FROM "Sales"."Order Line" WHERE "Shop: id" = shop';
            INSERT INTO "Sales"."Shop" (name) SELECT 'shop' FROM generate_series(1, 4);
            INSERT INTO "Sales".item (name) SELECT 'item ' || i FROM generate_series(1, 50) i;
            INSERT INTO "Sales"."Order Line" ("Shop: id", item_id) SELECT i % 4 + 1, i % 50 + 1 FROM generate_series(1, 3000) i;
            """;

    private static final String WORKLOAD = """
            -- weight: 8
            SELECT * FROM "Sales"."Order Line" l JOIN "Sales".item i ON i.id = l.item_id WHERE l."Shop: id" = $1;
            SELECT lines_of($1);
            INSERT INTO "Sales"."Order Line" ("Shop: id", item_id) VALUES ($1, $2);
            """;

    private record Run(int status, String out, String err) {}

    private static Run advise(Object... arguments) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        String[] words = new String[arguments.length + 1];
        words[0] = "advise";
        for (int index = 0; index < arguments.length; index++) {
            words[index + 1] = arguments[index].toString();
        }
        return new Run(
                Shardwright.run(new PrintWriter(out), new PrintWriter(err), words), out.toString(), err.toString());
    }

    @Test
    void theDesignForALiveDatabaseIsApplied(@TempDir Path folder) throws Exception {
        try (TestCluster test = TestCluster.start(2)) {
            test.onEveryNode(DATABASE.substring(0, DATABASE.indexOf("INSERT")));
            Jdbc.execute(test.node(0), DATABASE.substring(DATABASE.indexOf("INSERT")));
            Path workload = Files.writeString(folder.resolve("workload.sql"), WORKLOAD);
            Path design = folder.resolve("design.yaml");
            Path html = folder.resolve("report.html");

            Run run = advise(
                    test.node(0).urlWithPassword(),
                    "--workload",
                    workload,
                    "--nodes",
                    2,
                    "--json",
                    "--out",
                    design,
                    "--html",
                    html);

            assertThat(run.status()).as(run.err()).isZero();
            assertThat(run.out() + run.err() + Files.readString(html))
                    .doesNotContain(test.node(0).urlWithPassword());
            JsonNode advice = Json.tree(run.out());
            assertThat(advice.at("/tables/0/candidates/0/key").fieldNames().next())
                    .isEqualTo("Shop: id");
            assertThat(advice.at("/design/functions/lines_of/argument").asText())
                    .isEqualTo("shop");
            test.apply(Files.readString(design));
            assertThat(test.problems()).isEmpty();
            assertThat(Jdbc.rows(test.node(1), "SELECT count(*) FROM \"Sales\".\"Order Line\""))
                    .as("four equal shops are split two and two, as predicted")
                    .containsExactly("1500");
        }
    }

    @Test
    void wrongUsageIsRefusedBeforeAnythingIsReadOrWritten(@TempDir Path folder) throws Exception {
        Path data = Files.writeString(folder.resolve("data.csv"), "a\n1\n");
        assertThat(advise().status()).isEqualTo(2);
        assertThat(advise(data, "--nodes", 1).status()).isEqualTo(2);
        assertThat(advise(data, "--key", "{a: -1}").err()).contains("must be 1 or hashed");
        assertThat(advise(data, "--out", data).err()).contains("would overwrite");
        assertThat(advise(data, "--out", folder.resolve("no/design.yaml")).status())
                .isEqualTo(1);
        assertThat(data).hasContent("a\n1\n");
    }
}
