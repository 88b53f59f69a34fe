package io.shardwright.router.effects;

import io.shardwright.router.testing.NamedCases;
import org.junit.jupiter.api.Test;

/** Code that statements run without naming it, and the privileges of views and functions. */
class StoredCodeSuite {
    @Test
    void eachIsAnsweredAsOnePostgresDoesOrRefusedAsItsNameSays() throws Exception {
        NamedCases.assertAsNamed("code/cases.sql");
    }
}
