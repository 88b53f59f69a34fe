<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.shardwright</groupId>
    <artifactId>shardwright</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>shardwright-jdbc</artifactId>
  <description>The JDBC driver, which talks straight to the nodes</description>

  <dependencies>
    <dependency>
      <groupId>io.shardwright</groupId>
      <artifactId>shardwright-router</artifactId>
    </dependency>
    <!-- The compiler warns when it cannot read the annotations on pgjdbc's classes. -->
    <dependency>
      <groupId>org.checkerframework</groupId>
      <artifactId>checker-qual</artifactId>
      <version>3.55.1</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
