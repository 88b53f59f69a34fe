package io.shardwright.router.interleavings;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.shardwright.cluster.testing.Dice;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Which messages between routers and nodes are held back during a run, and for how long. This widens the moments in
 * which a commit has reached only some nodes, or a statement has only some of its snapshots.
 */
final class Delays {
    static final Delays NONE = new Delays(List.of(), new Dice(0));

    /** The kinds of message, as their bytes show them. */
    enum Message {
        COMMIT_PREPARED("COMMIT PREPARED"),
        PREPARE("PREPARE TRANSACTION"),
        COMMIT("COMMIT\0"),
        QUERY("FROM"),
        /** A Bind that was sent along with an earlier one. Each takes a snapshot of its own. */
        NEXT_BIND(""),
        REQUEST(""),
        REPLY("");

        private final String marker;

        Message(String marker) {
            this.marker = marker;
        }
    }

    /** Some of a node's messages of one kind wait for up to the longest time. */
    private record Rule(int node, Message message, int percent, int longestMicros) {
        @Override
        public String toString() {
            return "%d%% of node%d's %s by up to %d us".formatted(percent, node + 1, message, longestMicros);
        }
    }

    private final List<Rule> rules;
    private final Dice dice;

    private Delays(List<Rule> rules, Dice dice) {
        this.rules = rules;
        this.dice = dice;
    }

    static Delays choose(Dice dice) {
        List<Rule> rules = new ArrayList<>();
        for (int node = 0; node < Testbed.NODES; node++) {
            if (dice.chance(50)) {
                Message step =
                        dice.chance(70) ? Message.COMMIT_PREPARED : dice.pick(List.of(Message.PREPARE, Message.COMMIT));
                rules.add(new Rule(node, step, 60, 6_000));
            }
        }
        if (dice.chance(60)) {
            Message any = dice.chance(75) ? Message.REQUEST : Message.REPLY;
            rules.add(new Rule(dice.below(Testbed.NODES), any, 20, 6_000));
        }
        if (dice.chance(40)) {
            rules.add(new Rule(dice.below(Testbed.NODES), Message.QUERY, 40, 12_000));
        }
        if (dice.chance(50)) {
            for (int node = 0; node < Testbed.NODES; node++) {
                rules.add(new Rule(node, Message.NEXT_BIND, 50, 20_000));
            }
        }
        if (dice.chance(3)) {
            // This outlasts the times for which routers and nodes wait for each other.
            rules.add(new Rule(dice.below(Testbed.NODES), Message.REQUEST, 5, 250_000));
        }
        return new Delays(rules, dice.split());
    }

    /** @param origin REQUEST, NEXT_BIND or REPLY */
    Duration of(int node, Message origin, byte[] bytes, int length) {
        long micros = 0;
        for (Rule rule : rules) {
            String marker = rule.message.marker;
            if (rule.node == node
                    && (marker.isEmpty()
                            ? rule.message == origin
                            : origin == Message.REQUEST && new String(bytes, 0, length, ISO_8859_1).contains(marker))) {
                micros += roll(rule);
            }
        }
        return Duration.ofNanos(micros * 1_000);
    }

    private synchronized int roll(Rule rule) {
        return dice.chance(rule.percent) ? dice.below(rule.longestMicros) : 0;
    }

    @Override
    public String toString() {
        return rules.toString();
    }
}
