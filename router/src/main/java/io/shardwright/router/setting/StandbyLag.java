package io.shardwright.router.setting;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The setting by which a client lets standbys answer its reads. */
final class StandbyLag {
    static final String SETTING = "shardwright.max_standby_lag";

    /** SHOW would fail where nothing has set it. */
    static final String AT_LOGIN = "SELECT coalesce(pg_catalog.current_setting('" + SETTING + "', true), '')";

    private StandbyLag() {}

    /** Null if it is off. */
    static @Nullable Duration parse(String value) {
        if (value.isEmpty() || value.equalsIgnoreCase("off")) {
            return null;
        }
        Duration lag = TimeLimits.parse(value)
                .orElseThrow(() -> new ShardwrightException(
                        SqlState.INVALID_PARAMETER_VALUE,
                        "invalid value for parameter \"" + SETTING + "\": \"" + value + "\"",
                        "Give off, or a whole number with ms, s, min or h, as in '500ms'."));
        return lag.isZero() ? null : lag;
    }
}
