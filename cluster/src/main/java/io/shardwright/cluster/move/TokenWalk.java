package io.shardwright.cluster.move;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterators;
import io.shardwright.cluster.metadata.KeyedTable;
import io.shardwright.cluster.metadata.TokenSample;
import io.shardwright.cluster.move.Slicer.Mark;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.TableSize;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.TokenRange;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads tables in token order, on a connection of its own and one batch ahead of the mover, and marks every so many
 * rows. Unlike a sample, this sizes slices exactly and needs the same memory for any table.
 */
final class TokenWalk implements AutoCloseable {
    private static final int MARK_WEIGHT = 64;
    private static final int MARKS_PER_BATCH = 256;
    private static final int RANGES_PER_BATCH = 64;

    /** So many bytes are about as much work as one more row. */
    private static final int BYTES_PER_WEIGHT = 500;

    private final NodeSession node;
    private final ExecutorService reader = Threads.scheduler("token walk");

    /** Takes over the session. */
    TokenWalk(NodeSession node) {
        this.node = node;
    }

    /** @param ranges in token order */
    Iterator<Mark> marks(List<KeyedTable> tables, List<TokenRange> ranges) {
        node.execute(
                "SET enable_seqscan = off; SET enable_sort = off; SET jit = off; SET max_parallel_workers_per_gather = 0");
        List<TableMarks> walks =
                tables.stream().map(table -> new TableMarks(table, ranges)).toList();
        walks.forEach(TableMarks::readAhead);
        return Iterators.mergeSorted(walks, Comparator.comparing(Mark::token));
    }

    @Override
    public void close() {
        reader.shutdownNow();
        node.close();
    }

    private final class TableMarks extends AbstractIterator<Mark> {
        private final KeyedTable table;
        private final Deque<TokenRange> unread;
        private final long rowWeight;
        private final long rowsPerMark;
        private Iterator<Token> batch = Collections.emptyIterator();
        private @Nullable CompletableFuture<List<Token>> coming;

        TableMarks(KeyedTable table, List<TokenRange> ranges) {
            this.table = table;
            this.unread = new ArrayDeque<>(ranges);
            TableSize size = TableSize.of(node, table.name());
            this.rowWeight = 1 + size.bytes() / Math.max(MARK_WEIGHT, size.estimatedRows()) / BYTES_PER_WEIGHT;
            this.rowsPerMark = Math.max(1, MARK_WEIGHT / rowWeight);
        }

        void readAhead() {
            coming = unread.isEmpty() ? null : CompletableFuture.supplyAsync(this::read, reader);
        }

        @Override
        protected @Nullable Mark computeNext() {
            while (!batch.hasNext()) {
                if (coming == null) {
                    return endOfData();
                }
                batch = Threads.resultOf(coming).iterator();
                readAhead();
            }
            return new Mark(batch.next(), rowWeight * rowsPerMark);
        }

        private List<Token> read() {
            List<TokenRange> ranges = unread.stream().limit(RANGES_PER_BATCH).toList();
            List<Token> tokens = new ArrayList<>(TokenSample.read(node, table, this::field, from(ranges)));
            Token reached = ranges.get(ranges.size() - 1).upper();
            if (tokens.size() > MARKS_PER_BATCH) {
                Token next = tokens.remove(MARKS_PER_BATCH);
                boolean oneKeyFillsTheBatch = next.equals(tokens.get(0));
                reached = oneKeyFillsTheBatch ? next.prefixEnd() : next;
            }
            while (!unread.isEmpty() && unread.getFirst().lower().compareTo(reached) < 0) {
                Token upper = unread.removeFirst().upper();
                if (upper.compareTo(reached) > 0) {
                    unread.addFirst(new TokenRange(reached, upper));
                }
            }
            return tokens;
        }

        /** One ordered scan for each box, as an index gives no order for an OR. The last row starts the next batch. */
        private String from(List<TokenRange> ranges) {
            long limit = MARKS_PER_BATCH * rowsPerMark + 1;
            List<String> expressions = table.tokens().expressions();
            String fields = IntStream.range(0, expressions.size())
                    .mapToObj(field -> expressions.get(field) + " AS " + field(field))
                    .collect(joining(", "));
            String order = IntStream.rangeClosed(1, expressions.size())
                    .mapToObj(Integer::toString)
                    .collect(joining(", "));
            String scans = IndexedRanges.boxes(table.tokens(), ranges).stream()
                    .map(box -> "(SELECT %s FROM %s WHERE %s ORDER BY %s LIMIT %d)"
                            .formatted(fields, table.keysFromRoot(), box, order, limit))
                    .collect(joining(" UNION ALL "));
            return "(SELECT *, row_number() OVER () - 1 AS place FROM (%s) scans LIMIT %d) walk WHERE place %% %d = 0"
                    .formatted(scans, limit, rowsPerMark);
        }

        private String field(int field) {
            return "field" + field;
        }
    }
}
