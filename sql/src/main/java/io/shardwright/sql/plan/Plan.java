package io.shardwright.sql.plan;

import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** How to run one statement, with its arguments, that cannot simply be forwarded to one node. */
public sealed interface Plan {
    /** The steps to show, if they are known. */
    default Optional<Steps> usual() {
        return Optional.of((Steps) this);
    }

    /**
     * Steps that run in order, as one atomic statement. The rows and row count of the last are the client's answer;
     * the rows of every other step are kept for the steps after it.
     *
     * <p>The leading steps that only read, and that use no other step's rows, run together on one consistent snapshot.
     * Any other step that reads tables must {@linkplain Step.Concurrency#sharesSnapshot share} it.
     */
    record Steps(List<Step> steps) implements Plan {
        public Steps {
            steps = List.copyOf(steps);
            if (steps.isEmpty()) {
                throw new IllegalArgumentException("a plan needs a step");
            }
        }
    }

    /**
     * A plan that depends on values which only PostgreSQL can compute, such as the next values of a sequence or a key
     * given by an expression.
     *
     * @param reason what is looked up, in words for {@code EXPLAIN (SHARDS)}
     * @param lookup gives the values
     * @param usual the rest of the plan, if the values seldom change it
     * @param resume takes the lookup's rows, each value in PostgreSQL's text form, and gives the rest of the plan
     */
    record Deferred(
            String reason, Steps lookup, Optional<Steps> usual, Function<List<List<@Nullable String>>, Plan> resume)
            implements Plan {}
}
