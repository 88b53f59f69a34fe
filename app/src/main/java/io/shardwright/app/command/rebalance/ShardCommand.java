package io.shardwright.app.command.rebalance;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Joiner;
import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.ChangeSubcommand;
import io.shardwright.app.command.common.GroupOption;
import io.shardwright.cluster.rebalance.GroupMeasurement;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.rebalance.RebalancePlanner;
import io.shardwright.core.balance.ShardEdits;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.text.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "shard",
        description = "List shards, and change them by hand.",
        subcommands = {
            ShardListCommand.class,
            ShardCommand.Split.class,
            ShardCommand.Merge.class,
            ShardCommand.Move.class
        })
public final class ShardCommand {
    /** A change to one group's map. */
    abstract static class Edit extends ChangeSubcommand {
        @Mixin
        private GroupOption groups = new GroupOption();

        abstract String purpose();

        abstract ShardMap target(ShardEdits edits, GroupMeasurement measurement);

        @Override
        public final ProposedPlan propose(RebalancePlanner planner) {
            Group group = groups.one(planner.state());
            GroupMeasurement measurement = planner.measure(group);
            ShardMap target = target(
                    new ShardEdits(
                            group, planner.state().nodeNames(), planner.state().sites()),
                    measurement);
            return planner.reshape(purpose() + " in " + group.name(), measurement, target);
        }
    }

    @Command(name = "split", description = "Cut a shard into equal pieces, or cut the group's shards at given keys.")
    static final class Split extends Edit {
        @Parameters(paramLabel = "SHARD", arity = "0..1", description = "The id of the shard to cut evenly.")
        private @Nullable Integer shard;

        @Option(names = "--into", paramLabel = "N", description = "How many pieces to cut SHARD into. Default: 2.")
        private @Nullable Integer pieces;

        @Option(
                names = "--at",
                paramLabel = "VALUE",
                description = "Where a shard is to start, in place of SHARD. For several fields, a JSON array.")
        private List<String> places = new ArrayList<>();

        @Option(names = "--spread", description = "Deal the new shards out to the nodes in turn.")
        private boolean spread;

        @Override
        public void checkUsage() {
            super.checkUsage();
            if ((shard == null) == places.isEmpty() || (shard == null && pieces != null)) {
                throw wrongUsage("Give either SHARD [--into N] or --at VALUE.");
            }
            requireWithin("--into", pieces(), 2, 10_000);
        }

        @Override
        String purpose() {
            return shard == null ? "split at " + Words.count(places.size(), "key") : "split shard " + shard;
        }

        @Override
        ShardMap target(ShardEdits edits, GroupMeasurement measurement) {
            List<Token> cuts = shard != null
                    ? edits.evenCuts(shard, pieces(), measurement.census())
                    : places.stream()
                            .map(place -> edits.boundary(values(place, edits.group())))
                            .toList();
            return edits.split(cuts, spread);
        }

        private int pieces() {
            return Objects.requireNonNullElse(pieces, 2);
        }

        private static List<String> values(String place, Group group) {
            if (group.fields().size() == 1 || !place.startsWith("[")) {
                return List.of(place);
            }
            try {
                List<JsonNode> values =
                        Json.MAPPER.readTree(place).valueStream().toList();
                if (values.stream().allMatch(value -> value.isValueNode() && !value.isNull())) {
                    return values.stream().map(JsonNode::asText).toList();
                }
            } catch (JsonProcessingException e) {
                // Refused below, like an array that holds something else.
            }
            throw ShardwrightException.badInput(
                    place + " is no JSON array of texts and numbers.", "Write it as '[\"acme\", \"2024-03-15\"]'.");
        }
    }

    @Command(name = "merge", description = "Join neighbouring shards that are on one node.")
    static final class Merge extends Edit {
        @Parameters(paramLabel = "SHARD", arity = "2..*", description = "The shards' ids.")
        private List<Integer> shards = new ArrayList<>();

        @Override
        public void checkUsage() {
            super.checkUsage();
            if (Set.copyOf(shards).size() < 2) {
                throw wrongUsage("Give at least two different shards.");
            }
        }

        @Override
        String purpose() {
            return "merge shards " + Joiner.on(", ").join(shards);
        }

        @Override
        ShardMap target(ShardEdits edits, GroupMeasurement measurement) {
            return edits.merge(shards);
        }
    }

    @Command(name = "move", description = "Move a shard to another node.")
    static final class Move extends Edit {
        @Parameters(index = "0", paramLabel = "SHARD", description = "The shard's id.")
        private int shard;

        @Parameters(index = "1", paramLabel = "NODE", description = "Where it is to go.")
        private String node = "";

        @Override
        String purpose() {
            return "move shard " + shard + " to " + node;
        }

        @Override
        ShardMap target(ShardEdits edits, GroupMeasurement measurement) {
            return edits.move(shard, node);
        }
    }
}
