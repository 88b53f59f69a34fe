package io.shardwright.core.balance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TimeWindowTest {
    private static List<Integer> hours(String window) {
        TimeWindow stored = TimeWindow.parse(TimeWindow.parse(window).toString());
        return IntStream.range(0, 24)
                .filter(hour -> stored.contains(Instant.ofEpochSecond(3_600L * hour)))
                .boxed()
                .toList();
    }

    @Test
    void mayEndAtMidnightSpanItOrBeTheWholeDay() {
        assertThat(hours("1:00 - 03:00")).containsExactly(1, 2);
        assertThat(hours("22:00-24:00")).containsExactly(22, 23);
        assertThat(hours("22:30-01:30")).containsExactly(0, 1, 23);
        assertThat(hours("00:00-24:00")).hasSize(24);
        assertThatThrownBy(() -> TimeWindow.parse("22:00-24:30")).hasMessageContaining("no time window");
    }
}
