package io.shardwright.cluster.standby;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.topology.PrimaryChoice;
import io.shardwright.cluster.topology.ProbeResult;
import io.shardwright.cluster.topology.ProbeResult.Primary;
import io.shardwright.cluster.topology.ProbeResult.Silent;
import io.shardwright.cluster.topology.ProbeResult.Standby;
import io.shardwright.cluster.topology.ProbeResult.Stopped;
import java.util.List;
import org.junit.jupiter.api.Test;

class PrimaryChoiceTest {
    private static final NodeAddress A = new NodeAddress("a", 5432, "shop", "router");
    private static final NodeAddress B = new NodeAddress("b", 5432, "shop", "router");
    private static final Node NODE = new Node("node2", 1, A, new Node.Replication(List.of(B), 2, true));
    private static final Standby STANDBY = new Standby(B, 0, false, "");

    @Test
    void followsThePromotionOfASynchronousStandby() {
        assertThat(PrimaryChoice.of(NODE, List.of(new Silent(A), alone(B, 3))))
                .isEqualTo(new Node("node2", 1, B, new Node.Replication(List.of(A), 3, true)));
    }

    @Test
    void refusesWhenInDoubt() {
        assertRefused(NODE, "more than one primary", alone(A, 2), alone(B, 3));
        assertRefused(NODE, "has no primary", new Stopped(A), STANDBY);
        assertRefused(NODE, "has no primary", new ProbeResult.Stranger(A), STANDBY);
        assertRefused(NODE, "is on timeline 2", new Stopped(A), alone(B, 1));
        assertRefused(NODE, "is on timeline 2", new Stopped(A), alone(B, 2));
        assertRefused(NODE, "is on timeline 2", alone(A, 1), STANDBY);
    }

    @Test
    void trustsAStandbyOnlyOnceItHasCaughtUpWithAPrimaryThatStoppedWaiting() {
        Node unprotected = PrimaryChoice.of(NODE, List.of(new Primary(A, 2, false, List.of()), STANDBY));
        Node waiting = PrimaryChoice.of(unprotected, List.of(alone(A, 2), STANDBY));
        assertRefused(waiting, "not a synchronous standby", new Stopped(A), alone(B, 3));
        assertThat(PrimaryChoice.of(waiting, List.of(new Primary(A, 2, true, List.of("b")), STANDBY)))
                .isEqualTo(NODE);
    }

    @Test
    void keepsAPrimaryThatIsOnlyFull() {
        assertThat(PrimaryChoice.of(NODE, List.of(new ProbeResult.Unclear(A, "too many clients"), STANDBY)))
                .isEqualTo(NODE);
    }

    private static Primary alone(NodeAddress server, long timeline) {
        return new Primary(server, timeline, true, List.of());
    }

    private static void assertRefused(Node known, String cause, ProbeResult... sightings) {
        assertThatThrownBy(() -> PrimaryChoice.of(known, List.of(sightings))).hasMessageContainingAll("node2", cause);
    }
}
