package io.shardwright.cluster.hotkey;

import io.shardwright.cluster.cache.CachedTables.Entry;
import io.shardwright.cluster.cache.Caches;
import io.shardwright.cluster.hotkey.HotKey.Remedy;
import io.shardwright.cluster.load.KeyLoad;
import io.shardwright.cluster.load.KeyLoads;
import io.shardwright.cluster.load.KeyMeter;
import io.shardwright.cluster.load.KeyMeter.Use;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.rebalance.KeyPlanner;
import io.shardwright.cluster.rebalance.Plan;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Directive;
import io.shardwright.core.layout.Group;
import io.shardwright.core.schema.TableName;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Adaptive mode. A cache is cheap to make, so a hot key gets one at once. Rows move only for a key that has stayed hot,
 * by ordinary plans, one at a time. A remedy ends well below the load at which it began, and only after a wait, so that a
 * key near the threshold is not moved to and fro.
 */
public final class AdaptiveMode {
    private static final Logger LOG = LoggerFactory.getLogger(AdaptiveMode.class);

    /** Rows move once a key has been hot for this part of the time that it takes to cool. */
    private static final int SUSTAINED = 10;

    /** The time after which the counts no longer show the reads that a new cache has taken over. */
    private static final Duration SETTLING = Duration.ofSeconds(30);

    /** The settings by which what is left is undone while the mode is off. */
    private static final AdaptiveSettings OFF = new AdaptiveSettings(List.of(), Integer.MAX_VALUE, 60, 1, 10_000);

    private record Attempt(String group, List<KeyValue> key, Remedy remedy) {}

    private final Cluster cluster;
    private final Plans plans;
    private final NodeSession home;
    private final Remedies remedies;
    private final Debouncer<TableName> coolTables = new Debouncer<>();
    private final Debouncer<AdaptiveMove> coolKeys = new Debouncer<>();
    private final Debouncer<Attempt> hotKeys = new Debouncer<>();
    private final Map<Attempt, Instant> notBefore = new HashMap<>();

    public AdaptiveMode(Cluster cluster, Plans plans) {
        this.cluster = cluster;
        this.plans = plans;
        this.home = plans.home();
        this.remedies = new Remedies(cluster, plans);
    }

    public void look() {
        Optional<AdaptiveSettings> stored = remedies.adaptive();
        AdaptiveSettings mode = stored.orElse(OFF);
        List<Entry> cached = remedies.cached().stream().filter(Entry::adaptive).toList();
        List<AdaptiveMove> moves = AdaptiveMove.read(home);
        if (stored.isEmpty() && cached.isEmpty() && moves.isEmpty()) {
            return;
        }
        KeyLoads loads = plans.keyLoads();
        List<HotKey> hot = loads.busiest() < mode.above()
                ? List.of()
                : remedies.hotKeys().stream()
                        .filter(key -> key.load().statements() >= mode.above())
                        .toList();
        notBefore.values().removeIf(Instant.now()::isAfter);
        uncache(mode, cached, loads);
        cache(mode, hot);
        undoMoves(mode, moves, loads);
        move(mode, moves, hot);
    }

    private void cache(AdaptiveSettings mode, List<HotKey> hot) {
        List<Entry> entries = hot.stream()
                .filter(key -> mode.allows(Remedy.CACHE) && key.remedies().contains(Remedy.CACHE))
                .flatMap(key -> key.uncached().stream())
                .distinct()
                .map(table -> new Entry(new CacheDesign(table, mode.staleness(), Optional.empty()), true))
                .toList();
        if (!entries.isEmpty()) {
            Caches.add(cluster, home, entries).forEach(LOG::warn);
            hot.stream()
                    .filter(key -> key.remedies().contains(Remedy.CACHE))
                    .forEach(key -> notBefore.put(
                            new Attempt(key.group().name(), key.load().key(), Remedy.ISOLATE),
                            Instant.now().plus(SETTLING)));
            note("It began to cache " + names(entries) + ".");
        }
    }

    private void uncache(AdaptiveSettings mode, List<Entry> cached, KeyLoads loads) {
        Set<TableName> cool = new HashSet<>();
        cached.forEach(entry -> cool.add(entry.design().table()));
        cluster.state().groups().values().stream()
                .flatMap(group -> loads.all(group).stream())
                .filter(load -> isWarm(mode, load))
                .forEach(load -> cool.removeAll(load.tables(Use::suitsCache)));
        Set<TableName> cooled = coolTables.lasting(cool, Duration.ofSeconds(mode.cool()));
        List<Entry> entries = cached.stream()
                .filter(entry -> !mode.allows(Remedy.CACHE)
                        || cooled.contains(entry.design().table()))
                .toList();
        if (!entries.isEmpty()) {
            Caches.remove(cluster, home, entries).forEach(LOG::warn);
            note("It stopped caching " + names(entries) + ".");
        }
    }

    private static boolean isWarm(AdaptiveSettings mode, KeyLoad load) {
        return load.statements() >= mode.above() / 2.0;
    }

    private void move(AdaptiveSettings mode, List<AdaptiveMove> moves, List<HotKey> hot) {
        Map<Attempt, HotKey> wanted = new LinkedHashMap<>();
        for (HotKey key : hot) {
            if (key.load().onNodes() >= mode.above() && moves.stream().noneMatch(move -> move.overlaps(key))) {
                key.remedies().stream()
                        .filter(remedy -> mode.allows(remedy) && suits(remedy, key))
                        .map(remedy ->
                                new Attempt(key.group().name(), key.load().key(), remedy))
                        .filter(attempt -> !notBefore.containsKey(attempt))
                        .findFirst()
                        .filter(attempt -> attempt.remedy != Remedy.CACHE)
                        .ifPresent(attempt -> wanted.put(attempt, key));
            }
        }
        Set<Attempt> due =
                hotKeys.lasting(wanted.keySet(), Duration.ofSeconds(mode.cool()).dividedBy(SUSTAINED));
        wanted.forEach((attempt, key) -> {
            if (due.contains(attempt)) {
                Group group = key.group();
                submit(
                        mode,
                        new AdaptiveMove(group.name(), KeyMeter.fields(group), attempt.key, attempt.remedy, 0, false),
                        group,
                        planner -> attempt.remedy == Remedy.ISOLATE
                                ? planner.isolateOn(attempt.key, Optional.empty())
                                : planner.spread(attempt.key, OptionalInt.empty()));
            }
        });
    }

    /** It leaves alone a key that an operator has isolated or spread, as undoing its own remedy would undo that too. */
    private static boolean suits(Remedy remedy, HotKey key) {
        Group group = key.group();
        return remedy == Remedy.CACHE
                || (group.directive(Directive.Kind.ISOLATE, key.load().key()).isEmpty()
                        && (remedy == Remedy.ISOLATE
                                || !key.isWholeKey()
                                || !group.saltFields().isEmpty()));
    }

    private void undoMoves(AdaptiveSettings mode, List<AdaptiveMove> moves, KeyLoads loads) {
        Set<AdaptiveMove> cool = new HashSet<>();
        for (AdaptiveMove move : moves) {
            group(move)
                    .filter(group -> !isWarm(mode, loads.of(group, move.key())))
                    .ifPresent(group -> cool.add(move));
        }
        Set<AdaptiveMove> cooled = coolKeys.lasting(cool, Duration.ofSeconds(mode.cool()));
        if (moves.isEmpty() || plans.unfinished().isPresent()) {
            return;
        }
        cluster.refresh();
        for (AdaptiveMove move : moves) {
            boolean over = cooled.contains(move) || !mode.allows(move.remedy());
            Group group = group(move).filter(found -> isInPlace(move, found)).orElse(null);
            if (group == null) {
                // While the key is hot, the record keeps this mode from redoing what an operator has stopped or undone.
                if (over || move.undoing() || group(move).isEmpty() || neverRan(move)) {
                    move.remove(home);
                }
            } else if (over && !notBefore.containsKey(attempt(move))) {
                submit(
                        mode,
                        move.withPlan(move.plan(), true),
                        group,
                        planner -> move.remedy() == Remedy.ISOLATE
                                ? planner.rejoin(move.key())
                                : planner.gather(move.key()));
            }
        }
    }

    private Optional<Group> group(AdaptiveMove move) {
        return Optional.ofNullable(cluster.state().groups().get(move.group())).filter(move::isIn);
    }

    private static boolean isInPlace(AdaptiveMove move, Group group) {
        return group.directive(
                        move.remedy() == Remedy.ISOLATE ? Directive.Kind.ISOLATE : Directive.Kind.SPREAD, move.key())
                .isPresent();
    }

    private boolean neverRan(AdaptiveMove move) {
        return plans.list().stream()
                .anyMatch(plan -> plan.id() == move.plan()
                        && (plan.state() == Plan.State.STALE || plan.state() == Plan.State.PROPOSED));
    }

    /** Proposes and approves a plan, unless another is unfinished. What is refused, and any undoing, is not soon repeated. */
    private void submit(
            AdaptiveSettings mode, AdaptiveMove move, Group group, Function<KeyPlanner, ProposedPlan> planning) {
        if (plans.unfinished().isPresent()) {
            return;
        }
        Instant later = Instant.now().plusSeconds(mode.cool());
        try {
            ProposedPlan proposal = planning.apply(plans.planner(Progress.NONE).keys(group));
            if (proposal.isEmpty() || move.undoing()) {
                notBefore.put(attempt(move), later);
            }
            if (!proposal.isEmpty()) {
                Plan plan = plans.propose(proposal, mode.rate());
                move.withPlan(plan.id(), move.undoing()).write(home);
                plans.approve(plan.id(), OptionalLong.empty());
                note("It approved plan %d (%s).".formatted(plan.id(), plan.purpose()));
            }
        } catch (ShardwrightException e) {
            if (e.state() == SqlState.CONNECTION_FAILURE || e.state() == SqlState.OBJECT_IN_USE) {
                throw e;
            }
            notBefore.put(attempt(move), later);
            note("It could not %s%s %s: %s"
                    .formatted(
                            move.undoing() ? "un" : "",
                            move.remedy().label(),
                            group.describeKey(move.key()),
                            e.getMessage()));
        }
    }

    private static Attempt attempt(AdaptiveMove move) {
        return new Attempt(move.group(), move.key(), move.remedy());
    }

    private static String names(List<Entry> entries) {
        return String.join(
                ", ",
                entries.stream().map(entry -> entry.design().table().toString()).toList());
    }

    private void note(String text) {
        LOG.info("Adaptive mode: {}", text);
        AdaptiveSettings.TABLE.setNote(home, text);
    }
}
