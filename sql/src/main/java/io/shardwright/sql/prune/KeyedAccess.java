package io.shardwright.sql.prune;

import com.google.common.collect.Sets;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** One use of a group's rows: a scan, the rows of an INSERT, or a call of a function that is declared local. */
public final class KeyedAccess {
    private final String subject;
    private final Group group;
    private final List<Field> key;
    private final List<Expression> arguments;
    private final ColumnCondition condition;
    private final List<IndexProbe> probes;
    private final List<RowProbe> rowProbes;
    private final List<ReferenceProbe> referenceProbes;
    private final List<KeyedAccess> ties;

    public KeyedAccess(
            String subject,
            Group group,
            List<Field> key,
            List<Expression> arguments,
            ColumnCondition condition,
            List<IndexProbe> probes) {
        this(subject, group, key, arguments, condition, probes, List.of(), List.of(), List.of());
    }

    private KeyedAccess(
            String subject,
            Group group,
            List<Field> key,
            List<Expression> arguments,
            ColumnCondition condition,
            List<IndexProbe> probes,
            List<RowProbe> rowProbes,
            List<ReferenceProbe> referenceProbes,
            List<KeyedAccess> ties) {
        this.referenceProbes = referenceProbes;
        this.rowProbes = rowProbes;
        this.ties = ties;
        this.probes = probes;
        this.arguments = arguments;
        this.subject = subject;
        this.group = group;
        this.key = key;
        this.condition = condition;
    }

    /** The table or function, for messages. */
    public String subject() {
        return subject;
    }

    public Group group() {
        return group;
    }

    /** The fields that hold the key of the rows that it uses; none if it is not given by fields. */
    public List<Field> key() {
        return key;
    }

    /** For a call, those of its arguments that give the key. */
    public List<Expression> arguments() {
        return arguments;
    }

    /** The same, where each row that it uses has the token of a row that each of the others uses. */
    public KeyedAccess tiedTo(List<KeyedAccess> others) {
        List<KeyedAccess> telling = others.stream()
                .filter(other -> !other.condition.isAny() || other.hasProbes())
                .toList();
        List<RowProbe> all = new ArrayList<>(rowProbes);
        telling.forEach(other -> all.addAll(other.rowProbes));
        return new KeyedAccess(subject, group, key, arguments, condition, probes, all, referenceProbes, telling);
    }

    /** The same, where ids can also tell the nodes of its rows. */
    public KeyedAccess foundBy(List<RowProbe> ids) {
        return foundBy(ids, List.of());
    }

    public KeyedAccess foundBy(List<RowProbe> ids, List<ReferenceProbe> references) {
        return new KeyedAccess(subject, group, key, arguments, condition, probes, ids, references, ties);
    }

    /** Whether a lookup could narrow it. */
    public boolean hasProbes() {
        return !probes.isEmpty() || !rowProbes.isEmpty();
    }

    public List<ReferenceProbe> referenceProbes() {
        return referenceProbes;
    }

    public List<RowProbe> rowProbes() {
        return rowProbes;
    }

    public KeyCondition keys(Constants constants) {
        if (ties.isEmpty()) {
            return ownKeys(constants);
        }
        List<KeyCondition> terms = new ArrayList<>(List.of(ownKeys(constants)));
        ties.forEach(other -> terms.add(other.ownKeys(constants)));
        return KeyCondition.and(terms);
    }

    private KeyCondition ownKeys(Constants constants) {
        KeyCondition given = constants.resolve(condition);
        if (constants.arguments().found().isEmpty()) {
            return given;
        }
        List<KeyCondition> terms = new ArrayList<>(List.of(given));
        probes.forEach(probe -> terms.add(probe.keys(constants)));
        return KeyCondition.and(terms);
    }

    public List<IndexProbe> probes() {
        return probes;
    }

    public List<Shard> shards(Constants constants) {
        return group.pruner().shards(keys(constants));
    }

    /** The nodes that it may need. */
    public Set<String> nodes(Constants constants) {
        Set<String> nodes = group.nodes(keys(constants));
        if (nodes.size() <= 1) {
            return nodes;
        }
        List<Set<String>> located = new ArrayList<>();
        rowProbes.forEach(probe -> probe.nodes(group, constants).ifPresent(located::add));
        if (!constants.arguments().local().isEmpty()) {
            referenceProbes.forEach(probe -> probe.nodes(group, constants).ifPresent(located::add));
        }
        if (!constants.arguments().found().isEmpty()) {
            Stream.concat(Stream.of(this), ties.stream())
                    .flatMap(access -> access.probes.stream())
                    .flatMap(probe -> probe.parents(constants).stream())
                    .forEach(ids -> RowProbe.nodes(ids, group, constants, false).ifPresent(located::add));
        }
        return located.stream().reduce(nodes, Sets::intersection);
    }
}
