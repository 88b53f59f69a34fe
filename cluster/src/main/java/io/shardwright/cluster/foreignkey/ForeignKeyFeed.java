package io.shardwright.cluster.foreignkey;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import io.shardwright.cluster.foreignkey.ForeignKeyCalls.KeyName;
import io.shardwright.cluster.foreignkey.ForeignKeyCalls.Kind;
import io.shardwright.cluster.foreignkey.ForeignKeyCalls.Reply;
import io.shardwright.cluster.foreignkey.ForeignKeyCalls.Use;
import io.shardwright.cluster.foreignkey.ForeignKeyCalls.Work;
import io.shardwright.core.error.ShardwrightException;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Makes, within a transaction, the checks and actions of foreign keys that its writes have left on the nodes.
 *
 * <p>The protocol is PostgreSQL's own. A child's writer locks the parent {@code FOR KEY SHARE}, wherever it is, until the
 * commit. A parent's remover has therefore waited for all such writers before it looks for children. The parent's node has
 * dealt with its own children, so only the others are asked. All actions, and those that they cause, come before any check.
 */
public final class ForeignKeyFeed {
    /**
     * The SQLSTATE of the notice that a node sends when a statement first leaves work. It is not for the client. If the
     * work is never taken, the commit fails with 0A000.
     */
    public static final String PENDING_NOTICE = "01SW3";

    private static final char RESTRICT = 'r';
    private static final char SET_DEFAULT = 'd';

    /**
     * What a {@code SET CONSTRAINTS} command has said.
     *
     * @param names each in its parts; none for all
     */
    public record Mode(List<List<String>> names, boolean deferred) {
        public static final Mode ALL_IMMEDIATE = new Mode(List.of(), false);
    }

    /**
     * What is left for later.
     *
     * @param deferring the nodes that have deferred checks
     * @param strayed the keys that have got strays, of which the transaction had none before
     * @param parted whether any of those has a parent, and does not merely wait for one
     */
    public record Outcome(Set<String> deferring, Set<KeyName> strayed, boolean parted) {}

    private record Batch(String source, Reply reply) {}

    private final ForeignKeyCalls calls;
    private final List<Mode> modes;
    private final Set<String> deferring = new HashSet<>();
    private final Set<KeyName> strayed = new LinkedHashSet<>();
    private final SetMultimap<KeyName, List<String>> givenUp = HashMultimap.create();
    private final SetMultimap<KeyName, List<String>> takenOn = HashMultimap.create();
    private boolean parted;

    /** @param modes the transaction's, oldest first */
    public ForeignKeyFeed(ForeignKeyCalls calls, List<Mode> modes) {
        this.calls = calls;
        this.modes = modes;
    }

    /**
     * Does the work that is due. Call it once, when a statement has ended on all its nodes and its rows are in their places.
     *
     * @param noticed the nodes that have sent the notice
     * @param waiting those whose deferred checks may have become due
     * @param afterActions carries the changes that actions have made, and gives the nodes that have sent the notice since
     */
    public Outcome drain(Collection<String> noticed, Collection<String> waiting, Supplier<Set<String>> afterActions) {
        Set<String> unread = new HashSet<>(waiting);
        Set<String> sources = new LinkedHashSet<>(noticed);
        sources.addAll(waiting);
        Deque<Batch> checks = new ArrayDeque<>();
        while (!sources.isEmpty() || !checks.isEmpty()) {
            Batch batch;
            if (sources.isEmpty()) {
                batch = checks.remove();
                batch.reply.work().forEach(work -> check(batch.source, work));
            } else {
                String source = calls.layout().inOrder(sources).iterator().next();
                sources.remove(source);
                batch = take(source, unread.remove(source));
                if (batch.reply.work().stream().noneMatch(Work::acts)) {
                    checks.add(batch);
                    continue;
                }
                batch.reply.work().forEach(work -> act(source, work));
                sources.addAll(afterActions.get());
            }
            if (batch.reply.more()) {
                sources.add(batch.source);
            }
        }
        return new Outcome(deferring, strayed, parted);
    }

    private Batch take(String source, boolean all) {
        Reply reply = calls.ask(source, Map.of("do", "take", "modes", modes, "all", all));
        if (reply.deferred()) {
            deferring.add(source);
        }
        return new Batch(source, reply);
    }

    private void check(String source, Work work) {
        switch (work.kind()) {
            case HELD -> new ParentSearch(calls, work).lock(work.terms(), source);
            case NEEDED -> requireParents(source, work);
            case ORPHANED -> requireNoOrphans(source, work);
            case STRAY -> {
                strayed.add(work.key());
                parted |=
                        new ParentSearch(calls, work).lockAnywhere(work.terms()).size()
                                < work.terms().size();
            }
            case UNSEEN -> requireAllSeen(source, work);
            case CHANGED, DELETED -> throw new IllegalStateException("an action among checks: " + work.key());
        }
    }

    /** A child may have gone since it was written, or have moved. */
    private void requireParents(String source, Work work) {
        List<List<String>> missing = new ParentSearch(calls, work).lock(work.terms(), source);
        if (!missing.isEmpty()) {
            Set<String> holders = new LinkedHashSet<>(List.of(source));
            holders.addAll(calls.holders(work.child().table()));
            for (String node : holders) {
                refuseAny(node, work, children(node, work, missing, Use.LOCK), false);
            }
        }
    }

    /** Under NO ACTION, another row may have taken the parent's place. */
    private void requireNoOrphans(String source, Work work) {
        for (String node : others(source, work)) {
            List<List<String>> referenced = children(node, work, work.terms(), Use.SEARCH);
            refuseAny(node, work, new ParentSearch(calls, work).lockAnywhere(referenced), true);
            requireAllSeen(node, work);
        }
    }

    private void act(String source, Work work) {
        refuseReuse(work);
        for (String node : others(source, work)) {
            if (work.action() == RESTRICT) {
                refuseAny(node, work, children(node, work, work.terms(), Use.SEARCH), true);
            }
            requireAllSeen(node, work);
            if (work.action() != RESTRICT) {
                calls.ask(
                        node,
                        Map.of(
                                "do",
                                "act",
                                "key",
                                work.key(),
                                "terms",
                                work.terms(),
                                "deleted",
                                work.kind() == Kind.DELETED),
                        Use.CHANGE,
                        work.child().table());
            }
        }
        if (work.action() == SET_DEFAULT) {
            // The default may be the very value that is gone.
            requireNoOrphans(source, work);
        }
    }

    /** Each node acts on its own children at once, so the children of a value that changes hands could be taken for others. */
    private void refuseReuse(Work work) {
        if (work.action() == RESTRICT) {
            return;
        }
        int size = work.parent().columns().size();
        for (List<String> term : work.terms()) {
            givenUp.put(work.key(), term.subList(0, size));
            if (work.kind() == Kind.CHANGED) {
                takenOn.put(work.key(), term.subList(size, term.size()));
            }
        }
        if (!Collections.disjoint(givenUp.get(work.key()), takenOn.get(work.key()))) {
            throw ShardwrightException.refusal(
                    "one statement gives a row of %s a value that it also takes from one, and foreign key %s acts on other nodes"
                            .formatted(work.parent().table(), work.key().name()),
                    "Make each change in a statement of its own.");
        }
    }

    private List<String> others(String source, Work work) {
        return calls.holders(work.child().table()).stream()
                .filter(node -> !node.equals(source))
                .toList();
    }

    /** Those of some terms that a child on a node has. */
    private List<List<String>> children(String node, Work work, List<List<String>> terms, Use use) {
        return calls.ask(
                        node,
                        Map.of("do", "children", "key", work.key(), "terms", terms),
                        use,
                        work.child().table())
                .terms();
    }

    private void refuseAny(String node, Work work, List<List<String>> terms, boolean byParent) {
        if (!terms.isEmpty()) {
            calls.ask(
                    node,
                    Map.of("do", "refuse", "key", work.key(), "terms", terms.subList(0, 1), "byParent", byParent));
        }
    }

    /** Fails with 40001 if a node has a child that the transaction's snapshot does not show. */
    private void requireAllSeen(String node, Work work) {
        if (!calls.snapshotLasts()) {
            return;
        }
        List<String> snapshot =
                calls.ask(node, Map.of("do", "snapshot")).terms().get(0);
        List<List<String>> places = calls.askAside(
                        node,
                        Map.of("do", "recent", "key", work.key(), "terms", work.terms(), "snapshot", snapshot),
                        work.child().table())
                .terms();
        if (!places.isEmpty()) {
            calls.ask(node, Map.of("do", "seen", "key", work.key(), "terms", places));
        }
    }
}
