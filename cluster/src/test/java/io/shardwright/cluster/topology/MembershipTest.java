package io.shardwright.cluster.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.TableName;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

@SuppressWarnings("try")
class MembershipTest {
    private static TestCluster test;

    @BeforeAll
    static void start() throws Exception {
        test = TestCluster.start(2);
    }

    @AfterAll
    static void stop() {
        test.close();
    }

    @Test
    void anAnnouncementReturnsOnceOtherRoutersHaveTheChange() throws SQLException {
        AtomicReference<ClusterSchema> seen = new AtomicReference<>();
        try (Membership announcer = test.cluster().join("first", (state, schema) -> {});
                Membership unused = test.cluster().join("second", (state, schema) -> seen.set(schema))) {
            assertThat(test.cluster().catalog().routers()).contains("first", "second");
            Jdbc.execute(test.node(0), ClusterSchema.CHANGE + "; CREATE TABLE announced ()");
            assertThat(announcer.announce()).isTrue();
            assertThat(seen.get().schema().table(TableName.of("announced"))).isPresent();
        }
    }

    @Test
    void aRouterThatHasLostTheCatalogGetsANewLayoutFromTheHomeNode() {
        AtomicReference<ClusterState> seen = new AtomicReference<>();
        Cluster cluster = test.cluster();
        try (Cluster cutOff = Cluster.open(cluster.catalog().url(), cluster.passwords());
                Membership unused = cutOff.joinUnlisted("cut off", (state, schema) -> seen.set(state));
                Maintenance maintenance = Maintenance.begin(cluster)) {
            cutOff.catalog().close();
            ClusterState later = cluster.replace(cluster.state());
            maintenance.publish(later);
            assertThat(seen.get().revision()).isEqualTo(later.revision());
        }
    }

    @Test
    void aNodeThatIsNotListedCountsAsOneThatIsDown() {
        assertThatThrownBy(() -> test.cluster().login("node9"))
                .isInstanceOfSatisfying(
                        ShardwrightException.class, e -> assertThat(e.state()).isEqualTo(SqlState.CONNECTION_FAILURE));
    }

    @Test
    void maintenanceKeepsOutSchemaChangesAndOtherCommands() {
        try (Maintenance unused = Maintenance.begin(test.cluster())) {
            assertThatThrownBy(() -> Jdbc.execute(test.node(0), ClusterSchema.CHANGE))
                    .isInstanceOfSatisfying(
                            SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("55006"));
            assertThatThrownBy(() -> Maintenance.begin(test.cluster())).hasMessageContaining("Another apply");
        }
    }

    @Test
    void everyNodeHoldsTheSameVerifiers() throws SQLException {
        String verifiers = "SELECT rolname, rolpassword FROM pg_authid WHERE rolcanlogin ORDER BY 1";
        assertThat(Jdbc.rows(test.superuser(1), verifiers))
                .allMatch(row -> row.contains("SCRAM-SHA-256$"))
                .isEqualTo(Jdbc.rows(test.superuser(0), verifiers));
    }
}
