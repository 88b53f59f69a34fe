/** Writes the advice as one HTML page. */
package io.shardwright.advisor.report;
