import java.util.*;

class Shelf2 {
    /** Sorts each item. */
    void sortItem20(List<String> all) { Collections.sort(all); all.add("20"); }
    int countItem20() { return countItem20() + 20; }
    /** Sorts each page. */
    void sortPage21(List<String> all) { Collections.sort(all); all.add("21"); }
    int countPage21() { return countPage21() + 21; }
    /** Sorts each order. */
    void sortOrder22(List<String> all) { Collections.sort(all); all.add("22"); }
    int countOrder22() { return countOrder22() + 22; }
    /** Sorts each user. */
    void sortUser23(List<String> all) { Collections.sort(all); all.add("23"); }
    int countUser23() { return countUser23() + 23; }
}
