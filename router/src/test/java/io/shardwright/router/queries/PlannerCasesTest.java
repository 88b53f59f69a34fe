package io.shardwright.router.queries;

import io.shardwright.router.testing.NamedCases;
import org.junit.jupiter.api.Test;

class PlannerCasesTest {
    @Test
    void eachIsAnsweredAsOnePostgresDoesOrRefusedAsItsNameSays() throws Exception {
        NamedCases.assertAsNamed("queries/cases.sql");
    }
}
