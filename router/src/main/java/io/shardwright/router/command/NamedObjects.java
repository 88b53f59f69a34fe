package io.shardwright.router.command;

import io.shardwright.router.statement.StatementBudget;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** A client's prepared statements or portals by name, charged to its account. */
public final class NamedObjects<T> {
    private static final int BYTES_PER_ENTRY = 400;

    private final Map<String, T> entries = new HashMap<>();
    private final StatementBudget.Account account;
    private final ToLongFunction<T> bytes;

    /** @param bytes gives the same for an entry each time */
    public NamedObjects(StatementBudget.Account account, ToLongFunction<T> bytes) {
        this.account = account;
        this.bytes = bytes;
    }

    public @Nullable T get(String name) {
        return entries.get(name);
    }

    public boolean has(String name) {
        return entries.containsKey(name);
    }

    /** Gives the entry that it replaces. */
    public @Nullable T put(String name, T entry) {
        account.keep(weight(name, entry));
        return dropped(name, entries.put(name, entry));
    }

    public @Nullable T remove(String name) {
        return dropped(name, entries.remove(name));
    }

    public void removeIf(Predicate<String> named) {
        entries.entrySet()
                .removeIf(entry -> named.test(entry.getKey()) && dropped(entry.getKey(), entry.getValue()) != null);
    }

    private @Nullable T dropped(String name, @Nullable T entry) {
        if (entry != null) {
            account.drop(weight(name, entry));
        }
        return entry;
    }

    private long weight(String name, T entry) {
        return BYTES_PER_ENTRY + name.length() + bytes.applyAsLong(entry);
    }
}
