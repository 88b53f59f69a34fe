/** The JSON reports that the command line and the dashboard share. */
package io.shardwright.app.report;
