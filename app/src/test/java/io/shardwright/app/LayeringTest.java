package io.shardwright.app;

import static com.tngtech.archunit.core.domain.JavaAccess.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.type;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.google.common.collect.Maps;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Timer;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The rules of the code's structure. */
class LayeringTest {
    private static final int MOST_FILES = 32;
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location -> !location.contains("-tests.jar"))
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
    void packagesAreFreeOfCycles() {
        slices().matching("io.shardwright.(**)").should().beFreeOfCycles().check(PRODUCT);
    }

    /** It reads the sources, since a package-info without annotations leaves no class. */
    @Test
    void eachPackageIsSmallAndSaysWhatBelongsInIt() throws IOException {
        Map<Path, List<String>> packages = new TreeMap<>();
        for (String module : List.of("core", "sql", "cluster", "router", "jdbc", "advisor", "app")) {
            try (Stream<Path> files = Files.walk(Path.of("..", module, "src", "main", "java"))) {
                packages.putAll(files.filter(Files::isRegularFile)
                        .collect(groupingBy(
                                Path::getParent,
                                mapping(file -> file.getFileName().toString(), toList()))));
            }
        }
        assertThat(Maps.filterValues(packages, files -> !files.contains("package-info.java"))
                        .keySet())
                .as("packages without a package-info.java")
                .isEmpty();
        assertThat(Maps.filterValues(packages, files -> files.size() > MOST_FILES)
                        .keySet())
                .as("packages of over %d files", MOST_FILES)
                .isEmpty();
    }

    /** The driver's {@code Exchange} makes its helper thread first, and starts it once the caller has let go. */
    @Test
    void onlyThreadsMakesThreadsAndExecutors() {
        onlyIn(
                List.of("Threads", "Exchange"),
                constructorOf(
                                Thread.class,
                                ThreadPoolExecutor.class,
                                ForkJoinPool.class,
                                Timer.class,
                                ThreadFactoryBuilder.class)
                        .or(target(owner(type(Executors.class)))));
    }

    @Test
    void onlyPollSleeps() {
        onlyIn(List.of("Poll"), target(nameMatching("sleep|sleepUninterruptibly|parkNanos")));
    }

    /**
     * Two readers of users' files need settings that only a mapper of their own can have: exports refuse nulls, and
     * documents have limits on their size. Mappers for YAML are left alone.
     */
    @Test
    void onlyJsonMakesAJsonMapper() {
        onlyIn(
                List.of("Json", "ExportFormat", "JsonDocuments"),
                target(nameMatching("<init>|builder|copy|rebuild"))
                        .and(target(owner(type(ObjectMapper.class).or(type(JsonMapper.class))))));
    }

    private static DescribedPredicate<JavaAccess<?>> constructorOf(Class<?>... types) {
        return DescribedPredicate.describe(
                "a constructor of " + List.of(types),
                access -> access.getName().equals("<init>")
                        && Stream.of(types).anyMatch(access.getTargetOwner()::isAssignableTo));
    }

    /** Method references count as well as calls. */
    private static void onlyIn(List<String> classes, DescribedPredicate<JavaAccess<?>> use) {
        noClasses()
                .that()
                .haveNameNotMatching(".*\\.(" + String.join("|", classes) + ")")
                .should()
                .accessTargetWhere(use)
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
