package io.shardwright.core.balance;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class NodeHealthTest {
    private static Optional<String> objection(boolean reachable, double millis, double usualMillis, double others) {
        return NodeHealth.objection(List.of(
                new NodeHealth("node1", true, others, others),
                new NodeHealth("node2", reachable, millis, usualMillis),
                new NodeHealth("idle", true, 0, 0)));
    }

    @Test
    void noiseAndEvenSlownessAreNoObjection() {
        assertThat(objection(true, 3, 0.2, 0.2)).isEmpty();
        assertThat(objection(true, 80, 70, 60)).isEmpty();
    }

    @Test
    void objectsToANodeThatIsAwaySlowerThanUsualOrAlwaysSlow() {
        assertThat(objection(false, 0, 0, 1)).contains("node2 does not answer in time");
        assertThat(objection(true, 60, 20, 20)).contains("client latency has risen on node2");
        assertThat(objection(true, 60, 60, 1)).contains("node2 is slower than the other nodes");
    }
}
