/** A router's web server: the dashboard, its API, metrics and health checks. */
package io.shardwright.app.dashboard;
