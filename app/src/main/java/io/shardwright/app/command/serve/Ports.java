package io.shardwright.app.command.serve;

import io.shardwright.app.command.common.Subcommand;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** How a server gets its port: the one that the user names, or else the preferred one, or else any. */
final class Ports {
    private static final int ANY = 0;

    private Ports() {}

    static void check(Subcommand command, String option, @Nullable Integer named) {
        command.requireWithin(option, named == null ? ANY : named, 0, 65_535);
    }

    /** @param server fails with 55006 if the port is taken */
    static <T> T listen(@Nullable Integer named, int preferred, IntFunction<T> server) {
        try {
            return server.apply(named == null ? preferred : named);
        } catch (ShardwrightException e) {
            if (named != null || e.state() != SqlState.OBJECT_IN_USE) {
                throw e;
            }
            return server.apply(ANY);
        }
    }
}
