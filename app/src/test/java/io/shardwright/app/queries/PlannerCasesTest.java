package io.shardwright.app.queries;

import io.shardwright.app.router.NamedCases;
import org.junit.jupiter.api.Test;

class PlannerCasesTest {
    @Test
    void eachIsAnsweredAsOnePostgresDoesOrRefusedAsItsNameSays() throws Exception {
        NamedCases.assertAsNamed("queries/cases.sql");
    }
}
