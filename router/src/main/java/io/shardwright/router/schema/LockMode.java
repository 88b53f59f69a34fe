package io.shardwright.router.schema;

import com.google.common.base.CaseFormat;
import java.util.Arrays;
import java.util.Optional;

/** The modes of a table's lock that keep writes out, the weakest first. */
public enum LockMode {
    SHARE,
    SHARE_ROW_EXCLUSIVE,
    EXCLUSIVE,
    ACCESS_EXCLUSIVE;

    /** By its name in pg_locks; empty for a mode that lets writes in. */
    public static Optional<LockMode> listedAs(String name) {
        return Arrays.stream(values())
                .filter(mode ->
                        name.equals(CaseFormat.UPPER_UNDERSCORE.to(CaseFormat.UPPER_CAMEL, mode.name()) + "Lock"))
                .findFirst();
    }

    public String sql() {
        return name().replace('_', ' ');
    }
}
