package io.shardwright.advisor;

import static io.shardwright.advisor.Scenario.candidate;
import static io.shardwright.advisor.Scenario.faults;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.Finding.Kind;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.core.key.ShardKey;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UsersVerdictsTest {
    private static final String COLUMNS = """
            i + 1 AS user_id,
            md5(i::TEXT) || '@example.com' AS email,
            CASE WHEN pick(i, 1, 100) < 45 THEN 'US' ELSE 'C' || pick(i, 2, 60) END AS country,
            ['active', 'idle', 'banned'][1 + pick(i, 3, 3)] AS status""";

    private static final String WORKLOAD = """
            -- weight: 600
            SELECT * FROM users WHERE user_id = $1;
            -- weight: 150
            SELECT * FROM users WHERE user_id = 77;
            -- weight: 100
            SELECT * FROM users WHERE email = 'ann@example.com';
            -- weight: 60
            UPDATE users SET status = $2 WHERE user_id = $1;
            -- weight: 20
            UPDATE users SET email = $2 WHERE user_id = $1;
            -- weight: 10
            SELECT count(*) FROM users WHERE country = $1 AND status = $2;
            -- weight: 60
            INSERT INTO users VALUES ($1, $2, $3, $4);
            """;

    private static Advice advice;

    @BeforeAll
    static void generate(@TempDir Path folder) throws Exception {
        advice = advise(folder, UnaryOperator.identity());
    }

    private static Advice advise(Path folder, UnaryOperator<String> rename) throws Exception {
        try (Scenario users = new Scenario(Files.createTempDirectory(folder, "users"))) {
            return users.table("users", 6_000, rename.apply(COLUMNS), table -> {})
                    .advise(rename.apply(WORKLOAD), 4);
        }
    }

    @Test
    void countryIsSkewed() {
        assertThat(faults(candidate(advice, "{country: hashed}"))).contains(Kind.SKEW);
    }

    @Test
    void statusHasTooFewValues() {
        Candidate status = candidate(advice, "{status: hashed}");
        assertThat(status.profile().distinctValues().value()).isEqualTo(3);
        assertThat(faults(status)).contains(Kind.FEW_VALUES).doesNotContain(Kind.JUMBO);
    }

    @Test
    void emailIsMutable() {
        Candidate email = candidate(advice, "{email: hashed}");
        assertThat(email.keyChangeShare()).isEqualTo(0.25);
        assertThat(faults(email)).contains(Kind.MUTABLE);
        assertThat(email.hotKeys()).as("a lone literal is an example").isEmpty();
    }

    @Test
    void userIdWinsAndTheCelebrityIsStillHot() {
        Candidate best = advice.tables().get(0).candidates().get(0);
        assertThat(best.key()).isEqualTo(ShardKey.parse("{user_id: hashed}"));
        assertThat(best.presence()).isCloseTo(0.89, within(1e-9));
        assertThat(best.hotKeys()).singleElement().satisfies(hot -> {
            assertThat(hot.value()).hasToString("77");
            assertThat(hot.readShare()).isCloseTo(0.15, within(1e-9));
        });
        assertThat(advice.recommended().findings()).anySatisfy(finding -> {
            assertThat(finding.kind()).isEqualTo(Kind.HOT_KEY);
            assertThat(finding.remedy()).contains("cache");
        });
        assertThat(advice.recommended().forecast().curve())
                .extracting(Forecast.Point::speedup)
                .allMatch(speedup -> speedup < 1.2 / 0.15);
    }

    @Test
    void namesPlayNoPart(@TempDir Path folder) throws Exception {
        Advice renamed = advise(
                folder,
                text -> text.replace("user_id", "#")
                        .replace("status", "user_id")
                        .replace("#", "status")
                        .replace("email", "created_at")
                        .replace("country", "tenant_id"));
        assertThat(renamed.recommended().design().groups().get(0).key()).isEqualTo(ShardKey.parse("{status: hashed}"));
        assertThat(verdicts(renamed)).isEqualTo(verdicts(advice));
    }

    private static List<List<Object>> verdicts(Advice given) {
        return given.tables().get(0).candidates().stream()
                .map(candidate -> List.<Object>of(candidate.speedup(), faults(candidate)))
                .toList();
    }
}
