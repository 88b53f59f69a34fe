package io.shardwright.sql.route;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.prune.KeyedAccess;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What running some part of a statement takes, and what it may do. Only a {@link NeedsAnalysis} adds to one. */
public final class Needs {
    /** A fact about a part that bears on where it can run. */
    public enum Mark {
        /** It uses an unsharded table, a catalog, a sequence or the session's state, or writes a reference table. */
        HOME,
        READS_REFERENCE,
        READS_UNSHARDED,
        /** It reads a relation that the schema does not list. */
        READS_CATALOG,
        /** It calls a function that prints a definition. */
        PRINTS_CODE,
        /** It calls an undeclared function that keeps to one key, which a plan prefers to inline. */
        KEYED_CALL,
        VOLATILE,
        /** It has a part that PostgreSQL evaluates once, and that may give other rows a second time. */
        UNREPEATABLE,
        /** It uses the rows of an earlier step. */
        STEP
    }

    private final Set<Mark> marks = EnumSet.noneOf(Mark.class);
    private final Set<Effect> effects = EnumSet.noneOf(Effect.class);
    private final Set<KeyedAccess> accesses = new LinkedHashSet<>();
    private @Nullable String homeReason;
    private @Nullable ShardwrightException obstacle;
    private boolean beyondTrial;

    public boolean has(Mark mark) {
        return marks.contains(mark);
    }

    public boolean has(Effect effect) {
        return effect == Effect.RUNS_ON_TRIAL ? runsOnTrial() : effects.contains(effect);
    }

    /** Whether it reads the rows of any table of the schema. */
    public boolean readsTables() {
        return !accesses.isEmpty() || has(Mark.READS_REFERENCE) || has(Mark.READS_UNSHARDED);
    }

    /** Whether running it twice, or on more rows than are asked for, would show. */
    public boolean changesRows() {
        return has(Effect.WRITES) || has(Effect.LOCKS_ROWS);
    }

    /** The access of a step that runs the part as a query. */
    public Step.Access readAccess() {
        return changesRows() ? Step.Access.LOCKING_READ : Step.Access.READ;
    }

    public static Needs ofAll(Iterable<Needs> parts) {
        Needs all = new Needs();
        parts.forEach(all::add);
        return all;
    }

    public Set<KeyedAccess> accesses() {
        return accesses;
    }

    /** The first thing that needs the home node, in words. */
    public Optional<String> homeReason() {
        return Optional.ofNullable(homeReason);
    }

    /** Why no node can run it as it stands, if that is so. */
    public Optional<ShardwrightException> obstacle() {
        return Optional.ofNullable(obstacle);
    }

    /** Whether a plan should put the definitions of its functions in their place, as far as it can. */
    public boolean asksForInlining() {
        return obstacle != null || has(Mark.KEYED_CALL);
    }

    Set<Effect> effects() {
        return effects;
    }

    void add(Mark mark) {
        marks.add(mark);
    }

    void add(Effect effect) {
        effects.add(effect);
    }

    void add(KeyedAccess access) {
        accesses.add(access);
    }

    void needHome(String subject) {
        marks.add(Mark.HOME);
        homeReason = homeReason == null ? subject : homeReason;
    }

    private boolean runsOnTrial() {
        return obstacle != null
                && !beyondTrial
                && accesses.isEmpty()
                && !(has(Mark.READS_REFERENCE) && has(Effect.LOCKS_ROWS));
    }

    void refuse(String cause, String remedy) {
        refuseUnlessTried(cause, remedy);
        beyondTrial = true;
    }

    void refuseUnlessTried(String cause, String remedy) {
        obstacle = obstacle == null ? ShardwrightException.refusal(cause, remedy) : obstacle;
    }

    void add(Needs other) {
        marks.addAll(other.marks);
        effects.addAll(other.effects);
        accesses.addAll(other.accesses);
        homeReason = homeReason == null ? other.homeReason : homeReason;
        obstacle = obstacle == null ? other.obstacle : obstacle;
        beyondTrial |= other.beyondTrial;
    }
}
