package io.shardwright.app.code;

import io.shardwright.app.router.NamedCases;
import org.junit.jupiter.api.Test;

/** Code that statements run without naming it, and the privileges of views and functions. */
class StoredCodeSuite {
    @Test
    void eachIsAnsweredAsOnePostgresDoesOrRefusedAsItsNameSays() throws Exception {
        NamedCases.assertAsNamed("code/cases.sql");
    }
}
