package io.shardwright.app.dashboard;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Placement;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class HeatMapTest {
    private final HeatMap heat = new HeatMap();

    private static Group cutAt(long... keys) {
        List<Token> cuts = Arrays.stream(keys)
                .mapToObj(key -> Token.MIN.append(KeyValue.of(key)))
                .toList();
        return new Group(
                "customer",
                List.of(new KeyField(KeyType.INT8, false)),
                Placement.defaultFor(false),
                ShardMap.of(cuts, index -> "node1"));
    }

    private void step(Group group, int position, double rate) {
        heat.add(
                List.of(group),
                unused -> Map.of(group.map().shards().get(position).id(), rate));
    }

    private List<String> drawn(Group group) {
        return heat.draw(group).ranges().stream()
                .map(range -> range.lower() + " " + Arrays.toString(range.load()))
                .toList();
    }

    @Test
    void loadStaysWithItsKeysThroughSplitsAndMerges() {
        step(cutAt(100), 1, 80);
        step(cutAt(100, 200), 2, 30);

        assertThat(drawn(cutAt(100, 200))).containsExactly("MIN [0.0, 0.0]", "(100) [40.0, 0.0]", "(200) [40.0, 30.0]");
        assertThat(drawn(cutAt())).containsExactly("MIN [80.0, 30.0]");
    }

    @Test
    void oneHotShardAmongThousandsShowsAndOldStepsGo() {
        Group many = cutAt(LongStream.range(1, 6_400).toArray());
        for (int step = 1; step <= 200; step++) {
            step(many, 250, step);
        }

        List<HeatMap.Range> ranges = heat.draw(many).ranges();
        assertThat(ranges).hasSize(64);
        assertThat(ranges.get(2).load()).hasSize(180).startsWith(21).endsWith(200);
        assertThat(ranges.get(3).load()).containsOnly(0);
    }
}
