package io.shardwright.cluster.move;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.move.Slicer.Mark;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.map.TokenRange;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class SliceTest {
    @Property(tries = 200, seed = "7")
    void slicesCoverTheShardsAndExceedTheBudgetOnlyByOneKey(
            @ForAll long seed, @ForAll @IntRange(max = 400) int cuts, @ForAll @IntRange(min = 1, max = 60) int budget) {
        Random random = new Random(seed);
        List<Token> boundaries = random.longs(cuts, 0, 1000)
                .distinct()
                .sorted()
                .mapToObj(Token::ofHash)
                .toList();
        List<TokenRange> shards = ShardMap.of(boundaries, index -> "from").shards().stream()
                .filter(shard -> random.nextBoolean())
                .map(shard -> new TokenRange(shard.lower(), shard.upper()))
                .toList();
        List<Token> marks = within(
                shards,
                random.longs(600, 0, 1000).sorted().mapToObj(Token::ofHash).toList());

        Slicer slicer = new Slicer(
                shards, marks.stream().map(token -> new Mark(token, 1)).iterator());
        List<TokenRange> pieces = new ArrayList<>();
        while (slicer.hasNext()) {
            Slice slice = slicer.next(budget);
            List<Token> taken = within(slice.pieces(), marks);
            assertThat(slice.pieces()).hasSizeBetween(1, Slicer.MOST_PIECES);
            assertThat(slice.weight()).isEqualTo(taken.size());
            assertThat(taken.isEmpty() ? 0 : taken.indexOf(taken.get(taken.size() - 1)))
                    .isLessThan(budget);
            pieces.addAll(slice.pieces());
        }

        assertThat(TokenRange.joined(pieces)).isEqualTo(TokenRange.joined(shards));
    }

    @Example
    void theSizeFollowsTheMeasuredRate() {
        SliceSize size = new SliceSize();
        for (int microsPerRow : new int[] {2, 20, 5}) {
            Duration held = Duration.ZERO;
            for (int slice = 0; slice < 40; slice++) {
                held = Duration.ofMillis(3).plusNanos(1000 * size.budget() * microsPerRow);
                size.observe(size.budget(), held);
            }
            assertThat(held).isBetween(Duration.ofMillis(20), Duration.ofMillis(50));
        }
    }

    private static List<Token> within(List<TokenRange> ranges, List<Token> tokens) {
        return tokens.stream()
                .filter(token -> ranges.stream()
                        .anyMatch(range -> range.lower().compareTo(token) <= 0 && token.compareTo(range.upper()) < 0))
                .toList();
    }
}
