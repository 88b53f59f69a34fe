package io.shardwright.cluster.catalog;

import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Directive;
import io.shardwright.core.map.TokenRange;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The stored JSON form of a {@link Directive}, in the catalog and in plans. The components' names never change. */
public record StoredDirective(
        String kind,
        String key,
        String lower,
        String upper,
        @Nullable String place) {
    public static List<StoredDirective> write(List<Directive> directives) {
        return directives.stream()
                .map(directive -> new StoredDirective(
                        directive.kind().label(),
                        directive.key(),
                        directive.tokens().lower().encode(),
                        directive.tokens().upper().encode(),
                        directive.place().orElse(null)))
                .toList();
    }

    public Directive read() {
        return new Directive(
                Directive.Kind.labelled(kind),
                key,
                new TokenRange(Token.decode(lower), Token.decode(upper)),
                Optional.ofNullable(place));
    }
}
