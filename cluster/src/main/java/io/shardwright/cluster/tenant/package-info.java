/** What is done to one tenant: measuring, exporting, restoring and erasing it, binding roles to it, and limiting it. */
package io.shardwright.cluster.tenant;
