package com.example.shop;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.math.BigDecimal;

@Entity
public class Product {
    @Id
    String sku;

    BigDecimal price;

    protected Product() {}
}
