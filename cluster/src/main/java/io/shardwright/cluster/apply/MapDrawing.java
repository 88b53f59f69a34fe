package io.shardwright.cluster.apply;

import static java.util.Objects.requireNonNull;

import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.KeyedTable;
import io.shardwright.cluster.metadata.TokenSample;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.core.balance.Balancer;
import io.shardwright.core.balance.Census;
import io.shardwright.core.balance.Rules;
import io.shardwright.core.balance.Sites;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Ancestry;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Boundaries;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.List;

/** Chooses the map that a group is to have. It reads the data, and changes nothing. */
record MapDrawing(
        Maintenance maintenance, Sites sites, ClusterSchema current, GroupDesign design, List<KeyField> fields) {
    private static final long SAMPLE_PER_SHARD = 500;
    private static final long LARGEST_SAMPLE = 1_000_000;

    ShardMap first() {
        List<Token> boundaries = isRange() && design.splitAt().isEmpty() ? quantiles() : design.boundaries(fields);
        return design.placement().draw(nodes(), boundaries);
    }

    /** A map changes only by new split points, to give a share to nodes that have none, and to obey directives. */
    ShardMap next(Group group, ShardMap known) {
        // A map that an interrupted apply chose may be older than a directive.
        ShardMap map = (group.directives().isEmpty() ? known : group.map()).split(design.boundaries(fields));
        if (isRange() && design.splitAt().isEmpty() && map.shards().size() < nodes().size()) {
            map = map.split(quantiles());
        }
        Balancer balancer = new Balancer(
                group.withMap(map), maintenance.state().nodeNames(), sites, Census.of(List.of()), Rules.DEFAULT);
        return map.nodes().containsAll(nodes()) ? balancer.drain() : balancer.redraw();
    }

    private boolean isRange() {
        return design.placement().kind() == Placement.Kind.RANGE;
    }

    /** Those that no key has to itself. */
    List<String> nodes() {
        return maintenance.state().nodeNames().stream()
                .filter(node -> !sites.dedicated().contains(node))
                .toList();
    }

    private KeyedTable keyed(TableName member) {
        Ancestry ancestry = design.ancestry(member);
        List<String> key = requireNonNull(design.tables().get(ancestry.root())).names();
        return KeyedTable.of(current.table(ancestry.root()), fields, key).descendant(current.table(member), ancestry);
    }

    private List<Token> quantiles() {
        List<KeyedTable> tables = design.members().stream().map(this::keyed).toList();
        long rows = 0;
        for (NodeSession node : maintenance.nodes()) {
            for (KeyedTable table : tables) {
                rows += node.number(AsOwner.count(table.sql(), "true"));
            }
        }
        int shards = design.placement().shardCount(nodes().size());
        if (rows == 0) {
            return fields.get(0).hashed() ? Boundaries.evenHashes(shards) : List.of();
        }
        double share = (double) Math.min(LARGEST_SAMPLE, SAMPLE_PER_SHARD * shards) / rows;
        List<Token> sample = new ArrayList<>();
        maintenance.nodes().forEach(node -> tables.forEach(table -> sample.addAll(TokenSample.of(node, table, share))));
        return Boundaries.quantiles(sample, shards);
    }
}
