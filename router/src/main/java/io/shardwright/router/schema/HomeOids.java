package io.shardwright.router.schema;

import io.shardwright.router.schema.NodeCatalog.DataType;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Row;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Translates between one node's OIDs and the home node's, which are the only ones that clients see.
 *
 * <p>Binary arrays and records hold their members' type OIDs. PostgreSQL ignores those of user types in what it
 * receives, so only results need changing.
 */
public final class HomeOids {
    public static final HomeOids SAME = new HomeOids(null, null);

    private static final int RECORD = 2249;
    private static final int RECORD_ARRAY = 2287;

    private final @Nullable NodeCatalog node;
    private final @Nullable NodeCatalog home;

    HomeOids(@Nullable NodeCatalog node, @Nullable NodeCatalog home) {
        this.node = node;
        this.home = home;
    }

    public int[] toNode(int[] types) {
        NodeCatalog from = home;
        NodeCatalog to = node;
        return from == null || to == null || types.length == 0
                ? types
                : Arrays.stream(types).map(oid -> from.typeOn(to, oid)).toArray();
    }

    public int toHome(int type) {
        return node == null || home == null ? type : node.typeOn(home, type);
    }

    public List<Field> toHome(List<Field> columns) {
        NodeCatalog from = node;
        NodeCatalog to = home;
        return from == null || to == null
                ? columns
                : columns.stream().map(column -> from.fieldOn(to, column)).toList();
    }

    /** Whether a value of this type may hold OIDs that differ between the nodes. */
    boolean mayEmbed(int type) {
        return node != null && (!NodeCatalog.isBuiltIn(type) || type == RECORD || type == RECORD_ARRAY);
    }

    /**
     * Gives what rewrites, in place, the OIDs inside this node's rows.
     *
     * @param columns in the home node's OIDs
     */
    public Consumer<Row> rewriter(List<Field> columns) {
        NodeCatalog types = home;
        if (types == null || columns.stream().noneMatch(column -> column.binary() && mayEmbed(column.type()))) {
            return row -> {};
        }
        return row -> {
            ByteBuffer bytes = ByteBuffer.wrap(row.array()).position(row.position(0));
            for (Field column : columns) {
                rewrite(bytes, column.binary() ? column.type() : 0, types);
            }
        };
    }

    /** Moves past one value with its length. */
    private void rewrite(ByteBuffer bytes, int homeType, NodeCatalog types) {
        int length = bytes.getInt();
        int end = bytes.position() + Math.max(0, length);
        if (length > 0 && mayEmbed(homeType)) {
            DataType type = types.baseType(homeType);
            if (type.element() != 0) {
                int dimensions = bytes.getInt();
                bytes.getInt();
                int element = rewriteOid(bytes);
                bytes.position(bytes.position() + 8 * dimensions);
                while (mayEmbed(element) && bytes.position() < end) {
                    rewrite(bytes, element, types);
                }
            } else if (type.kind() == 'c' || type.oid() == RECORD) {
                for (int fields = bytes.getInt(); fields > 0; fields--) {
                    rewrite(bytes, rewriteOid(bytes), types);
                }
            }
        }
        bytes.position(end);
    }

    private int rewriteOid(ByteBuffer bytes) {
        int oid = toHome(bytes.getInt(bytes.position()));
        bytes.putInt(oid);
        return oid;
    }
}
