package io.shardwright.advisor.workload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.Loaded;
import io.shardwright.advisor.workload.read.Workloads;
import io.shardwright.core.key.KeyValue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reads other people's server logs, from pgBadger's fixtures. The expected counts are those of grep. */
class RealLogsSuite {
    private static Dataset data;

    @BeforeAll
    static void load(@TempDir Path folder) throws IOException {
        Files.writeString(folder.resolve("pgbench_accounts.csv"), "aid,bid,abalance\n1,1,0\n");
        Files.writeString(folder.resolve("pgbench_tellers.csv"), "tid,bid,tbalance\n1,1,0\n");
        Files.writeString(folder.resolve("pgbench_branches.csv"), "bid,bbalance\n1,0\n");
        Files.writeString(
                folder.resolve("pgbench_history.csv"), "tid,bid,aid,delta,mtime\n1,1,1,0,2020-01-01 00:00:00\n");
        Files.writeString(folder.resolve("pg_catalog.pg_type.csv"), "oid,typnamespace,typname,test\n1,1,a,a\n");
        Files.writeString(folder.resolve("countries.csv"), "id,name\n1,a\n");
        Files.writeString(folder.resolve("states.csv"), "id,name\n1,a\n");
        data = Loaded.from(folder);
    }

    @AfterAll
    static void close() {
        data.close();
    }

    private static Workload read(String name) {
        return Workloads.read(List.of(Path.of(System.getProperty("shared"), "real", name)), data, step -> {});
    }

    @Test
    void amazonRds() {
        Workload workload = read("postgres-rds.log.gz");
        assertThat(workload.patterns().subList(0, 5))
                .extracting(QueryPattern::weight)
                .containsOnly(16_254.0);
        assertThat(workload.unread()).allMatch(Workload.Unread::harmless);
        assertThat(workload.transactions())
                .extracting(
                        Transaction::weight, transaction -> transaction.steps().size())
                .containsExactly(tuple(16_254.0, 5));
        assertThat(workload.transactions().get(0).sameValues())
                .extracting(uses -> uses.stream().map(Transaction.Use::field).toList())
                .contains(List.of("aid", "aid", "aid"), List.of("tid", "tid"), List.of("bid", "bid"));
    }

    @Test
    void aCustomPrefix() {
        Workload workload = read("postgres-stderr.log.gz");
        assertThat(workload.totalWeight()).isEqualTo(442);
        assertThat(workload.patterns().subList(0, 5))
                .allSatisfy(pattern -> assertThat(pattern.meanMillis()).isPositive());
        assertThat(workload.unread()).allMatch(Workload.Unread::harmless);
    }

    @Test
    void boundParametersThatSpanLines() {
        QueryPattern pattern = read("postgres-parameters.log").patterns().get(0);
        assertThat(pattern.weight()).isEqualTo(2);
        assertThat(pattern.samples().get(0).conditions().get(0).comparisons())
                .contains(
                        new Condition.Equal("typnamespace", new Operand.Value(KeyValue.of(1234))),
                        new Condition.Equal("typname", new Operand.Value(KeyValue.of("njchar\nhello"))));
    }

    @Test
    void cloudNativePgWithItsNewestEntryFirst() {
        Workload workload = read("postgres-cnpg.log.gz");
        assertThat(workload.patterns())
                .extracting(QueryPattern::operation, QueryPattern::weight)
                .containsExactly(
                        tuple(Operation.DELETE, 2.0),
                        tuple(Operation.INSERT, 1.0),
                        tuple(Operation.INSERT, 1.0),
                        tuple(Operation.UPDATE, 1.0),
                        tuple(Operation.READ, 1.0));
        assertThat(workload.unread()).allMatch(Workload.Unread::harmless);
    }
}
