package io.shardwright.cluster.move;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterators;
import com.google.common.collect.PeekingIterator;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.TokenRange;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;

/** Cuts shards into slices, one at a time. Many small shards share a slice; one key is never cut. */
final class Slicer {
    /** Each is a lock, and a range of an index scan. */
    static final int MOST_PIECES = 64;

    /** Stands for the rows from its token up to the next mark. */
    record Mark(Token token, long weight) {}

    private final Deque<TokenRange> left;
    private final PeekingIterator<Mark> marks;

    /** Both are in token order. */
    Slicer(List<TokenRange> shards, Iterator<Mark> marks) {
        this.left = new ArrayDeque<>(shards);
        this.marks = Iterators.peekingIterator(marks);
    }

    boolean hasNext() {
        return !left.isEmpty();
    }

    /** The next slice, which is heavier than the budget only by its last key. */
    Slice next(long budget) {
        List<TokenRange> pieces = new ArrayList<>();
        long weight = 0;
        Token last = left.getFirst().lower();
        while (!left.isEmpty() && pieces.size() < MOST_PIECES) {
            TokenRange shard = left.getFirst();
            while (marks.hasNext()) {
                Mark mark = requireNonNull(marks.peek());
                if (mark.token().compareTo(shard.upper()) >= 0) {
                    break;
                }
                if (weight > 0
                        && weight + mark.weight() > budget
                        && mark.token().compareTo(last) > 0) {
                    if (mark.token().compareTo(shard.lower()) > 0) {
                        pieces.add(new TokenRange(shard.lower(), mark.token()));
                        left.removeFirst();
                        left.addFirst(new TokenRange(mark.token(), shard.upper()));
                    }
                    return new Slice(pieces, weight);
                }
                marks.next();
                weight += mark.weight();
                last = mark.token();
            }
            pieces.add(left.removeFirst());
        }
        return new Slice(pieces, weight);
    }
}
