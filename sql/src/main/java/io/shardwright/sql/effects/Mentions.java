package io.shardwright.sql.effects;

import io.shardwright.core.schema.Trigger;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a piece of code names and does by itself, before any name is looked up. */
final class Mentions {
    /** A name, and its schema if it is qualified. */
    record Reference(@Nullable String schema, String name) {}

    /** A relation that is written. */
    record Write(Reference relation, Trigger.Event event) {}

    final Set<Reference> reads = new LinkedHashSet<>();
    final Set<Write> writes = new LinkedHashSet<>();
    final Set<Reference> calls = new LinkedHashSet<>();
    /** The {@code f} of each {@code t.f}, which may be the call {@code f(t)}. */
    final Set<String> attributes = new LinkedHashSet<>();

    /** Every name, since any may be that of a type. */
    final Set<String> names = new LinkedHashSet<>();

    final Set<String> operators = new LinkedHashSet<>();
    final Set<Trait> traits = EnumSet.noneOf(Trait.class);
    final Set<String> settings = new LinkedHashSet<>();
    final Set<String> settingsRead = new LinkedHashSet<>();
}
