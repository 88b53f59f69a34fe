groups:
  shop:
    tables:
      shops: {shop: hashed}
      members: {shop: hashed}
      tokens: {shop: hashed}
      profiles: {shop: hashed}
      badges: {shop: hashed}
