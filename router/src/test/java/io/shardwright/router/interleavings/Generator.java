package io.shardwright.router.interleavings;

import com.google.common.base.Stopwatch;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Multiset;
import com.google.common.collect.TreeMultiset;
import io.shardwright.cluster.testing.Dice;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * Runs the interleavings of consecutive seeds. A seed decides a run's workload, clients, statements, delays and move. In a
 * {@link Lockstep} run that is the whole order; in a {@link Race} the threads' timing adds to it.
 */
final class Generator {
    private static final Map<String, Function<Run, Workload>> WORKLOADS = workloads();

    /** Of each hundred seeds, the last have a move. They come together because preparing for moves takes long. */
    private static final int PERCENT_WITH_MOVE = 6;

    private static final int SEEDS_BETWEEN_VACUUMS = 200;

    private final Testbed testbed;
    private final List<String> failures = new ArrayList<>();
    private final Multiset<String> findings = TreeMultiset.create();
    private Optional<Mover> mover = Optional.empty();
    private int runs;
    private int moves;
    private int runsWithSerializationFailure;

    Generator(Testbed testbed) {
        this.testbed = testbed;
    }

    private static Map<String, Function<Run, Workload>> workloads() {
        ImmutableMap.Builder<String, Function<Run, Workload>> all = ImmutableMap.builder();
        for (Topic topic : Topic.values()) {
            all.put("steps/" + topic.name().toLowerCase(Locale.ROOT), run -> new Lockstep(run, topic));
        }
        return all.put("race/mutex", Mutex::new)
                .put("race/visibility", run -> new Visibility(run, 75, false))
                .put("race/commit_order", run -> new Visibility(run, 0, false))
                .put("race/notify", run -> new Visibility(run, 75, true))
                .put("race/sweep", Sweep::new)
                .put("race/archive", Archive::new)
                .put("race/transfers", Transfers::new)
                .put("race/wide_updates", WideUpdates::new)
                .put("race/queue", JobQueue::new)
                .put("race/key_changes", KeyChanges::new)
                .put("race/unique_values", UniqueValues::new)
                .put("race/foreign_keys", ForeignKeys::new)
                .put("race/families", Families::new)
                .put("race/adoptions", Adoptions::new)
                .put("race/triggers", Triggers::new)
                .put("race/sessions", Sessions::new)
                .buildOrThrow();
    }

    /**
     * @param chosen the seeds of workloads with other names are skipped
     * @param mostFailures it stops after so many
     */
    void run(long firstSeed, int count, Pattern chosen, int mostFailures) throws Exception {
        Stopwatch time = Stopwatch.createStarted();
        List<String> names = List.copyOf(WORKLOADS.keySet());
        if (names.stream().noneMatch(chosen.asPredicate())) {
            throw new IllegalArgumentException("No workload matches " + chosen + ". There are " + names + ".");
        }
        for (long seed = firstSeed; runs < count && findings.size() < mostFailures; seed++) {
            String name = names.get(Math.floorMod(seed, names.size()));
            if (seed % SEEDS_BETWEEN_VACUUMS == 0) {
                testbed.vacuum();
            }
            if (chosen.matcher(name).find()) {
                allowMoves(Math.floorMod(seed, 100) >= 100 - PERCENT_WITH_MOVE);
                run(seed, name);
            }
        }
        allowMoves(false);
        List<String> problems = testbed.problems();
        if (!problems.isEmpty()) {
            failures.add(Invariant.VERIFIED.broken(problems.toString()).getMessage());
        }
        System.out.printf(
                "%d interleavings in %d s: %d with a move, %d with a 40001 that one server would not give; failures: %s%n",
                runs, time.elapsed().toSeconds(), moves, runsWithSerializationFailure, findings);
    }

    private void allowMoves(boolean allowed) {
        if (allowed != mover.isPresent()) {
            mover.ifPresent(Mover::close);
            mover = allowed ? Optional.of(new Mover(testbed.cluster())) : Optional.empty();
        }
    }

    private void run(long seed, String name) throws Exception {
        Run run = new Run(testbed, new Dice(seed), mover);
        runs++;
        moves += run.hasMove() ? 1 : 0;
        try {
            run.perform(WORKLOADS.get(name).apply(run));
        } catch (Invariant.Violation e) {
            String failure = "Seed %d (run %d, %s) broke %s".formatted(seed, runs, name, e.getMessage());
            System.out.println(failure);
            if (findings.add(name + " " + e.invariant(), 1) < 2) {
                failures.add(failure + "\n" + String.join("\n", run.log()));
            }
        }
        run.serializationFailure().ifPresent(failure -> {
            runsWithSerializationFailure++;
            System.out.printf("Seed %d (%s): %s%n", seed, name, failure);
        });
    }

    /** The first two of each workload and invariant, each with its seed and its steps. */
    List<String> failures() {
        return failures;
    }

    int runsWithSerializationFailure() {
        return runsWithSerializationFailure;
    }
}
