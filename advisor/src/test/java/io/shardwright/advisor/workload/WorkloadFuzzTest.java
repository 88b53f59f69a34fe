package io.shardwright.advisor.workload;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.advisor.mongo.Recorded;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.Loaded;
import io.shardwright.advisor.workload.read.Workloads;
import io.shardwright.core.error.ShardwrightException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.bson.BsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A damaged workload of any format is read as far as it can be, or refused in a sentence. */
class WorkloadFuzzTest {
    private static final Pattern TOKEN = Pattern.compile("\\{[^{}]*}|\"[\\w$.]*\"|'[^']*'|[\\w$.]+");
    private static final List<String> PIECES = List.of(
            "\"",
            "'",
            "\\",
            "\n",
            "\r\n",
            "\t",
            ",",
            ";",
            "{",
            "}",
            "[",
            "]",
            "(",
            ")",
            ":",
            "$",
            "$0",
            "$99999999999",
            "$$",
            "null",
            "-1",
            "1e999",
            "NaN",
            "99999999999999999999",
            "\"\"",
            "[]",
            "{}",
            "/*",
            "--",
            "é",
            "%s",
            "-- weight: ",
            "[".repeat(3000),
            "{\"a\":".repeat(3000));

    private static final List<String> SQL = List.of(
            """
            -- weight: 1,500
            BEGIN;
            SELECT * FROM payments WHERE customer_id = :id AND amount > 5 LIMIT 3;
            INSERT INTO payments (customer_id, amount) VALUES ('C1', 2), ($1, $2);
            PREPARE p (text) AS DELETE FROM payments WHERE customer_id = ANY ($1);
            EXECUTE p ('{a,b}');
            COMMIT;
            """,
            """
            2026-01-01 10:00:00 UTC [7] LOG:  duration: 1.5 ms  execute <unnamed>: SELECT * FROM payments
            \tWHERE customer_id = $1 AND amount = $2
            2026-01-01 10:00:00 UTC [7] DETAIL:  parameters: $1 = 'C''1', $2 = NULL
            2026-01-01 10:00:01 UTC [7] LOG:  statement: BEGIN; UPDATE payments SET amount = 1 WHERE customer_id = 'C2'; COMMIT
            2026-01-01 10:00:01 UTC [7] LOG:  duration: 0.2 ms
            """,
            """
            2026-01-01 10:00:00.000 UTC,"app","shop",7,"[local]",6955.7,1,"SELECT",2026-01-01 10:00:00 UTC,3/1,0,LOG,00000,"duration: 1 ms  execute s: SELECT * FROM payments WHERE customer_id = $1","parameters: $1 = 'C1'",,,,,,,,"psql","client backend",,0
            """.repeat(2),
            """
            {"timestamp":"2026-01-01 10:00:00.000 UTC","pid":7,"session_id":"6955.7","error_severity":"LOG","message":"statement: SELECT * FROM payments WHERE customer_id = 'C1'"}
            """.repeat(2),
            "query,calls,total_exec_time\n\"SELECT * FROM payments WHERE customer_id = $1\",1500,3.5\nDELETE FROM payments,1,1\n",
            "[{\"query\": \"SELECT * FROM payments WHERE customer_id = $1\", \"calls\": 15}]");

    @TempDir
    Path folder;

    @Test
    void postgresInputs() throws IOException {
        Path table = Files.writeString(folder.resolve("payments.csv"), "customer_id,amount\nC1,5\n");
        fuzz(table, SQL);
    }

    @Test
    void mongoInputs() throws IOException {
        Path export = Files.write(
                folder.resolve("payments.json"),
                Recorded.documents("payments.jsonl.gz").stream()
                        .limit(20)
                        .map(BsonDocument::toJson)
                        .toList());
        List<String> inputs = new ArrayList<>(List.of("""
                [{"weight": 10, "aggregate": "payments", "pipeline": [{"$match": {"$or": [{"customer_id": {"$in": ["?"]}}]}}, {"$limit": 5}]},
                 {"update": "payments", "updates": [{"q": {"customer_id": "C1"}, "u": {"$set": {"a.b": 1}}, "multi": true}]}]"""));
        for (String name : List.of("mongod.log.gz", "system.profile.jsonl.gz", "sampledQueries.jsonl.gz")) {
            try (BufferedReader text = new BufferedReader(
                    new InputStreamReader(new GZIPInputStream(Files.newInputStream(Recorded.path(name))), UTF_8))) {
                inputs.add(text.lines()
                        .filter(line -> line.contains("customer_id"))
                        .limit(4)
                        .collect(joining("\n")));
            }
        }
        fuzz(export, inputs);
    }

    private void fuzz(Path data, List<String> inputs) throws IOException {
        Random random = new Random(Long.getLong("seed", 1));
        int rounds = Integer.getInteger("rounds", 1_500);
        int read = 0;
        try (Dataset dataset = Loaded.from(data)) {
            for (int round = 0; round < rounds; round++) {
                String damaged = damage(inputs.get(round % inputs.size()), random);
                Path file = Files.writeString(folder.resolve("workload"), damaged);
                try {
                    assertThat(Workloads.read(List.of(file), dataset, step -> {})
                                    .totalWeight())
                            .as(damaged)
                            .isPositive()
                            .isFinite();
                    read++;
                } catch (ShardwrightException refused) {
                    assertThat(refused.remedy()).as(damaged).isPresent();
                } catch (RuntimeException | StackOverflowError fault) {
                    throw new AssertionError(damaged, fault);
                }
            }
        }
        assertThat(read).isGreaterThan(rounds / 3);
    }

    /** Replaces a few tokens or runs of characters, or cuts the end off. */
    private static String damage(String text, Random random) {
        StringBuilder damaged = new StringBuilder(text);
        for (int changes = 1 + random.nextInt(3); changes > 0 && !damaged.isEmpty(); changes--) {
            int start = random.nextInt(damaged.length());
            int end =
                    random.nextInt(20) == 0 ? damaged.length() : Math.min(damaged.length(), start + random.nextInt(6));
            Matcher token = TOKEN.matcher(damaged);
            if (random.nextBoolean() && token.find(start)) {
                start = token.start();
                end = token.end();
            }
            damaged.replace(start, end, PIECES.get(random.nextInt(PIECES.size())));
        }
        return damaged.toString();
    }
}
