package com.example.shop;

import jakarta.persistence.CascadeType;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.OneToMany;
import jakarta.persistence.OrderBy;
import jakarta.persistence.Version;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;

@Entity
public class Customer {
    @Id
    @GeneratedValue
    Long id;

    @Version
    int version;

    String name;
    BigDecimal credit;

    @OneToMany(mappedBy = "customer", cascade = CascadeType.ALL, orphanRemoval = true)
    @OrderBy("id")
    List<Purchase> purchases = new ArrayList<>();

    protected Customer() {}

    Customer(String name, BigDecimal credit) {
        this.name = name;
        this.credit = credit;
    }

    void buy(Product product, int quantity) {
        purchases.add(new Purchase(this, product, quantity));
        credit = credit.subtract(product.price.multiply(BigDecimal.valueOf(quantity)));
    }
}
