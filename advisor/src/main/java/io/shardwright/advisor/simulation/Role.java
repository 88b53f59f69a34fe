package io.shardwright.advisor.simulation;

import io.shardwright.core.key.ShardKey;
import io.shardwright.core.key.Token;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/** Where a table's rows live in a simulation. */
public sealed interface Role {
    /** The roles that need no key. */
    enum Whole implements Role {
        HOME,
        REFERENCE,
        /** Left out of the simulation, with all its work. */
        IGNORED
    }

    /**
     * @param inheritedThrough present if the table lacks its key, and would copy it from this foreign key's target
     * @param indexes the columns of each global index
     */
    record Sharded(Group group, ShardKey key, Optional<ForeignKey> inheritedThrough, List<List<String>> indexes)
            implements Role {
        public Sharded(Group group, ShardKey key) {
            this(group, key, Optional.empty(), List.of());
        }

        public boolean inheritsKey() {
            return inheritedThrough.isPresent();
        }

        public String firstField() {
            return key.names().get(0);
        }

        public Sharded withIndexes(List<List<String>> columns) {
            return new Sharded(group, key, inheritedThrough, List.copyOf(columns));
        }

        public Sharded in(Group other) {
            return new Sharded(other, key, inheritedThrough, indexes);
        }
    }

    /**
     * A shard map, named by the table and key from whose rows it is drawn.
     *
     * @param splitAt the boundaries that a design gives, in place of those that the rows would
     */
    record Group(TableName lead, ShardKey key, Placement.Kind placement, OptionalInt size, List<Token> splitAt) {
        public Group(TableName lead, ShardKey key, Placement.Kind placement) {
            this(lead, key, placement, OptionalInt.empty(), List.of());
        }
    }
}
