package io.shardwright.app;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class LayeringTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.shardwright");

    @Test
    void eachModuleUsesOnlyThoseBelowIt() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .withOptionalLayers(true)
                .ensureAllClassesAreContainedInArchitecture()
                .layer("core")
                .definedBy("io.shardwright.core..")
                .layer("sql")
                .definedBy("io.shardwright.sql..")
                .layer("cluster")
                .definedBy("io.shardwright.cluster..")
                .layer("router")
                .definedBy("io.shardwright.router..")
                .layer("jdbc")
                .definedBy("io.shardwright.jdbc..")
                .layer("advisor")
                .definedBy("io.shardwright.advisor..")
                .layer("app")
                .definedBy("io.shardwright.app..")
                .whereLayer("core")
                .mayNotAccessAnyLayer()
                .whereLayer("sql")
                .mayOnlyAccessLayers("core")
                .whereLayer("cluster")
                .mayOnlyAccessLayers("core", "sql")
                .whereLayer("router")
                .mayOnlyAccessLayers("core", "sql", "cluster")
                .whereLayer("jdbc")
                .mayOnlyAccessLayers("core", "cluster", "router")
                .whereLayer("advisor")
                .mayOnlyAccessLayers("core", "sql")
                .check(PRODUCT);
    }

    @Test
    void coreAndSqlTalkToNoServer() {
        noClasses()
                .that()
                .resideInAnyPackage("io.shardwright.core..", "io.shardwright.sql..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.sql..", "java.nio.channels..", "org.postgresql..")
                .orShould()
                .dependOnClassesThat()
                .haveNameMatching("java\\.net\\..*(Socket|Connection).*")
                .check(PRODUCT);
    }

    @Test
    void onlyTheCatalogAndItsLocalServerKnowZooKeeperOrEtcd() {
        noClasses()
                .that()
                .resideOutsideOfPackages("io.shardwright.cluster.catalog", "io.shardwright.cluster.local")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.apache.zookeeper..", "org.apache.curator..", "io.etcd..")
                .check(PRODUCT);
    }
}
