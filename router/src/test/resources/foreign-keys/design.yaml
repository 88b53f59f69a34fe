groups:
  shop:
    salt: [id]
    tables:
      shops: {shop: hashed}
      labels: {shop: hashed}
      orders: {shop: hashed}
      lines: {shop: hashed}
      parcels: {shop: hashed}
      returns: {shop: hashed}
      uses: {shop: hashed}
      pins: {shop: hashed}
      ranks: {shop: hashed}
      events: {shop: hashed}
      audit: {shop: hashed}
      notes: {parent: orders}
  file:
    tables:
      files: {id: hashed}
      versions: {file: hashed}
reference: [banners]
functions:
  log_use: {group: shop}
